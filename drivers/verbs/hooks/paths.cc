// The hooks by which a program finds and opens a device. Other paths pass straight through.

#include <fcntl.h>
#include <linux/netlink.h>
#include <sys/socket.h>

#include <charconv>
#include <cstdarg>
#include <optional>
#include <string_view>

#include "drivers/verbs/commands/device_file.h"
#include "drivers/verbs/control_section.h"
#include "drivers/verbs/daemon_path.h"

namespace ronic::verbs {
namespace {

constexpr std::string_view kDevicePrefix = "/dev/infiniband/uverbs";

std::optional<uint32_t> device_at(const char* path) {
    if (path == nullptr || !std::string_view(path).starts_with(kDevicePrefix)) {
        return std::nullopt;
    }
    const std::string_view number(path + kDevicePrefix.size());
    uint32_t device = 0;
    const auto [end, error] = std::from_chars(number.begin(), number.end(), device);
    return error == std::errc{} && end == number.end() ? std::optional(device) : std::nullopt;
}

int open_path(int folder, const char* path, int flags, mode_t mode) {
    const std::optional<uint32_t> device = device_at(path);
    if (!device) {
        return library.libc.openat(folder, path, flags, mode);
    }
    int fd = -1;
    if (const int error = run_control([&] { fd = open_device(*device); })) {
        errno = error;
    }
    return fd;
}

mode_t mode_argument(int flags, va_list arguments) {
    const bool creates = (flags & O_CREAT) != 0 || (flags & O_TMPFILE) == O_TMPFILE;
    return creates ? va_arg(arguments, mode_t) : 0;
}

// The path to examine in place of `path`.
[[gnu::noinline]] const char* stand_in(const char* path) {
    const std::optional<uint32_t> device = device_at(path);
    bool exists = false;
    if (device) {
        error_of([&] { exists = daemon_has_device(*device); });
    }
    return exists ? kStandInDevice : path;
}

// With no daemon there is no sysfs folder, and the program would only say that it found no device.
[[gnu::noinline]] void check_for_daemon() {
    const CancellationHeldOff held_off;
    error_of([] {
        if (access(daemon_socket_path().c_str(), F_OK) != 0) {
            report_missing_daemon(errno);
        }
    });
}

}  // namespace

RONIC_HOOK(open, int hook_open(const char* path, int flags, ...)) {
    va_list arguments;
    va_start(arguments, flags);
    const mode_t mode = mode_argument(flags, arguments);
    va_end(arguments);
    return open_path(AT_FDCWD, path, flags, mode);
}

RONIC_HOOK(openat, int hook_openat(int folder, const char* path, int flags, ...)) {
    va_list arguments;
    va_start(arguments, flags);
    const mode_t mode = mode_argument(flags, arguments);
    va_end(arguments);
    return open_path(folder, path, flags, mode);
}

// What _FORTIFY_SOURCE turns open() into.
RONIC_HOOK(__open_2, int hook_fortified_open(const char* path, int flags)) {
    return open_path(AT_FDCWD, path, flags, 0);
}

RONIC_HOOK(stat, int hook_stat(const char* path, void* status)) {
    return library.libc.fstatat(AT_FDCWD, stand_in(path), status, 0);
}

// What stat() is in a program built for glibc before 2.33.
RONIC_HOOK(__xstat, int hook_old_stat(int /*version*/, const char* path, void* status)) {
    return hook_stat(path, status);
}

RONIC_HOOK(access, int hook_access(const char* path, int mode)) {
    return library.libc.faccessat(AT_FDCWD, stand_in(path), mode, 0);
}

RONIC_HOOK_ALIAS(open64, open);
RONIC_HOOK_ALIAS(openat64, openat);
RONIC_HOOK_ALIAS(__open64_2, __open_2);
RONIC_HOOK_ALIAS(stat64, stat);
RONIC_HOOK_ALIAS(__xstat64, __xstat);

// If the kernel answered over netlink, libibverbs would not look for devices in sysfs.
RONIC_HOOK(socket, int hook_socket(int domain, int type, int protocol)) {
    if (domain != AF_NETLINK || protocol != NETLINK_RDMA) {
        return library.libc.socket(domain, type, protocol);
    }
    check_for_daemon();
    errno = EPROTONOSUPPORT;
    return -1;
}

}  // namespace ronic::verbs
