#include "drivers/clock/standstill.h"

#include <arpa/inet.h>
#include <fmt/format.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include <algorithm>
#include <filesystem>

#include "drivers/clock/calls/calls.h"

namespace ronic::virtual_clock {
namespace {

// A program's own timeout in a polling loop cannot be seen, so this is the longest that works.
constexpr Nanos kLongestIdling = std::chrono::hours(2);

constexpr size_t kMostFilesNamed = 4;

std::string describe_file(const Wait::File& file) {
    sockaddr_in6 address{};
    socklen_t size = sizeof address;
    auto* any = reinterpret_cast<sockaddr*>(&address);
    const bool has_peer = getpeername(file.copy.get(), any, &size) == 0;
    if (has_peer || getsockname(file.copy.get(), any, &size) == 0) {
        if (address.sin6_family != AF_INET && address.sin6_family != AF_INET6) {
            return fmt::format("{} (a local socket, such as an rdma_cm channel)", file.number);
        }
        return fmt::format("{} (a socket {} port {})", file.number, has_peer ? "to" : "at",
                           ntohs(address.sin6_port));
    }
    std::error_code unknown;
    const std::string path =
        std::filesystem::read_symlink(fmt::format("/proc/self/fd/{}", file.copy.get()), unknown);
    if (path.starts_with("pipe:")) {
        return fmt::format("{} (a pipe, such as a completion channel)", file.number);
    }
    return fmt::format("{} ({:?})", file.number, path);
}

std::string describe_files(const std::vector<Wait::File>& files) {
    std::vector<std::string> names;
    for (const Wait::File& file : std::span(files).first(std::min(files.size(), kMostFilesNamed))) {
        names.push_back(describe_file(file));
    }
    return fmt::format("for descriptor {}{}", fmt::join(names, " or "),
                       files.size() > names.size() ? ", or others" : "");
}

std::string describe_wait(const Thread& thread) {
    const Wait& wait = thread.wait;
    const char* call = kind_of(thread.call).name;
    if (thread.state == Thread::State::kInKernel) {
        const bool reaps = thread.call.number == SYS_wait4 || thread.call.number == SYS_waitid;
        return reaps ? "waits for a child to end"
                     : fmt::format("sleeps in the kernel, in {:?}", proc_file(thread.id, "wchan"));
    }
    if (thread.state != Thread::State::kWaiting) {
        return "is still at work";
    }
    if (wait.idle) {
        const char* habit = thread.habits.spins ? "spun on memory" : "polled in vain";
        const std::chrono::duration<double> since = thread.habits.quiet_since.time_since_epoch();
        return fmt::format("has {} since {:.6f} s", habit, since.count());
    }
    if (wait.futex) {
        return fmt::format("waits for another thread, on the futex at {:#x}", wait.futex->address);
    }
    if (!wait.files.empty()) {
        return fmt::format("waits in {} {}", call, describe_files(wait.files));
    }
    return fmt::format("waits in {}", call);
}

}  // namespace

bool threads_have_given_up(const Scene& scene, Instant limit) {
    return std::ranges::all_of(scene.roster.all(), [&](const auto& entry) {
        const Thread& thread = *entry.second;
        return thread.wait.idle ? scene.now - thread.habits.quiet_since >= kLongestIdling
                                : thread.due > limit;
    });
}

Instant next_own_deadline(const Scene& scene) {
    Instant first = scene.timers.next_due();
    for (const auto& [number, thread] : scene.roster.all()) {
        first = thread->wait.idle ? first : std::min(first, thread->due);
    }
    return first;
}

bool waits_for_outside(const Scene& scene) {
    return std::ranges::any_of(scene.roster.all(), [&](const auto& entry) {
        const Thread& thread = *entry.second;
        return scene.outside.may_wake(thread) ||
               (thread.state == Thread::State::kInKernel &&
                (thread.waits_in_real_time || status_of(thread.id).state == 'T'));
    });
}

std::vector<std::string> describe_waits(const Scene& scene) {
    std::vector<std::string> lines;
    for (const auto& [number, thread] : scene.roster.all()) {
        if (thread->state != Thread::State::kFree) {
            lines.push_back(fmt::format("  {} {}", thread->description(), describe_wait(*thread)));
        }
    }
    return lines;
}

}  // namespace ronic::virtual_clock
