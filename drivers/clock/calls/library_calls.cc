// The requests of the clock's own library, and calls for random bytes.

#include <fcntl.h>
#include <fmt/core.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/check.h"
#include "drivers/clock/calls/calls.h"

namespace ronic::virtual_clock {
namespace {

using host::ClockRequest;

Descriptor file_with(std::string_view text) {
    Descriptor file(checked(memfd_create("ronic-proc", MFD_CLOEXEC), "memfd_create"));
    checked(pwrite(file.get(), text.data(), text.size(), 0), "pwrite");
    return file;
}

// A thread that takes the daemon's core as it wakes, and then spins, would keep it for a whole
// tick.
void keep_from_preempting(const Thread& thread) {
    if (const sched_param usual{}; sched_getscheduler(thread.id) == SCHED_OTHER) {
        sched_setscheduler(thread.id, SCHED_BATCH, &usual);
    }
}

void note_spin(Thread& thread) {
    thread.habits.probes_since_spin = 0;
    if (!std::exchange(thread.habits.has_spun, true)) {
        keep_from_preempting(thread);
    }
}

Verdict serve_library(Scene& scene, Thread& thread) {
    const Answer its_turn{static_cast<long>(thread.number)};
    switch (static_cast<ClockRequest>(thread.call.arguments[0])) {
        case ClockRequest::kOpenPage:
            return AnswerWithFile{Descriptor(checked(dup(scene.turns.page_file()), "dup"))};
        case ClockRequest::kOpenCpuInfo:
            return AnswerWithFile{file_with(scene.cpu_info)};
        case ClockRequest::kOpenUptime: {
            const std::chrono::duration<double> uptime =
                take_reading(scene, thread, CLOCK_BOOTTIME);
            return AnswerWithFile{file_with(fmt::format("{:.2f} 0.00\n", uptime.count()))};
        }
        case ClockRequest::kCatchUp:
            return its_turn;
        case ClockRequest::kIdle:
            if (thread.wake != Wake::kNotWaited) {
                return its_turn;
            }
            thread.habits.spins = thread.habits.tries < host::kTriesBeforeIdling;
            if (thread.habits.spins) {
                note_spin(thread);
            }
            return idle_wait(thread, scene.now);
    }
    return Answer{-EINVAL};
}

Verdict draw_random(Scene& scene, Thread& thread) {
    const auto& arguments = thread.call.arguments;
    return Answer{fill_with_random(scene, thread, arguments[0], arguments[1])};
}

}  // namespace

std::span<const CallKind> library_calls() {
    static constexpr auto kCalls = std::to_array<CallKind>({
        {host::kClockCall, "a loop", serve_library, CallKind::Sign::kOfNothing},
        {SYS_getrandom, "getrandom", draw_random},
    });
    return kCalls;
}

}  // namespace ronic::virtual_clock
