// Shows the virtual uptime in /proc/uptime, and the virtual counter's rate in /proc/cpuinfo, where
// perftest and UCX read it.

#include <fcntl.h>

#include <cstdarg>
#include <cstdio>
#include <cstring>

#include "drivers/clock/preload/turn.h"
#include "drivers/verbs/hooks/libc.h"

namespace ronic::clock_preload {
namespace {

constinit verbs::NextOnDemand<"fopen64", FILE*(const char*, const char*)> next_fopen;
constinit verbs::NextOnDemand<"open64", int(const char*, int, mode_t)> next_open;

// Negative for any other path.
int open_virtual(const char* path) {
    if (!on_the_clock() || path == nullptr) {
        return -1;
    }
    if (strcmp(path, "/proc/cpuinfo") == 0) {
        return static_cast<int>(ask(host::ClockRequest::kOpenCpuInfo));
    }
    if (strcmp(path, "/proc/uptime") == 0) {
        return static_cast<int>(ask(host::ClockRequest::kOpenUptime));
    }
    return -1;
}

}  // namespace

RONIC_HOOK(fopen64, FILE* hook_fopen(const char* path, const char* mode)) {
    const int file = open_virtual(path);
    return file >= 0 ? fdopen(file, "r") : next_fopen(path, mode);
}
RONIC_HOOK_ALIAS(fopen, fopen64);

RONIC_HOOK(open64, int hook_open(const char* path, int flags, ...)) {
    va_list rest;
    va_start(rest, flags);
    const auto mode = va_arg(rest, mode_t);
    va_end(rest);
    const int file = open_virtual(path);
    return file >= 0 ? file : next_open(path, flags, mode);
}
RONIC_HOOK_ALIAS(open, open64);

}  // namespace ronic::clock_preload
