// Reading the clocks, sleeping, and waiting for signals.

#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <sys/time.h>
#include <sys/times.h>
#include <unistd.h>

#include "base/check.h"
#include "drivers/clock/calls/calls.h"

namespace ronic::virtual_clock {
namespace {

Verdict get_clock(Scene& scene, Thread& thread) {
    const Nanos time = take_reading(scene, thread, thread.call.integer(0));
    require(thread.call.arguments[1] != 0, EFAULT, "no room for the time");
    thread.write_if_given(thread.call.arguments[1], to_timespec(time));
    return Answer{};
}

Verdict get_time_of_day(Scene& scene, Thread& thread) {
    const Nanos time = take_reading(scene, thread, CLOCK_REALTIME);
    thread.write_if_given(thread.call.arguments[0], to_timeval(time));
    thread.write_if_given(thread.call.arguments[1], (struct timezone){});
    return Answer{};
}

Verdict get_seconds(Scene& scene, Thread& thread) {
    const time_t seconds = to_timespec(take_reading(scene, thread, CLOCK_REALTIME)).tv_sec;
    thread.write_if_given(thread.call.arguments[0], seconds);
    return Answer{seconds};
}

Verdict get_ticks(Scene& scene, Thread& thread) {
    const Nanos tick = Nanos(std::chrono::seconds(1)) / sysconf(_SC_CLK_TCK);
    const clock_t ticks = take_reading(scene, thread, CLOCK_MONOTONIC) / tick;
    thread.write_if_given(thread.call.arguments[0], tms{.tms_utime = ticks});
    return Answer{ticks};
}

Verdict get_system_info(Scene& scene, Thread& thread) {
    struct sysinfo info{};
    checked(sysinfo(&info), "sysinfo");
    info.uptime = to_timespec(take_reading(scene, thread, CLOCK_BOOTTIME)).tv_sec;
    thread.write(thread.call.arguments[0], std::as_bytes(std::span(&info, 1)));
    return Answer{};
}

Verdict sleep_until(Scene& scene, Thread& thread, Instant deadline, uint64_t remainder) {
    if (scene.now >= deadline) {
        const bool slept = thread.wake != Wake::kNotWaited;
        return slept ? Answer{} : found_nothing(scene, thread, Answer{});
    }
    if (thread.wake == Wake::kSignal) {
        thread.write_if_given(remainder, to_timespec(deadline - scene.now));
        return Answer{-EINTR};
    }
    return Wait{.deadline = deadline};
}

Verdict sleep_for(Scene& scene, Thread& thread) {
    const auto& arguments = thread.call.arguments;
    const Nanos duration = to_nanos(thread.read<timespec>(arguments[0]));
    return sleep_until(scene, thread, after(thread.called_at, duration), arguments[1]);
}

Verdict sleep_on_clock(Scene& scene, Thread& thread) {
    const auto& arguments = thread.call.arguments;
    const Nanos time = to_nanos(thread.read<timespec>(arguments[2]));
    if ((thread.call.integer(1) & TIMER_ABSTIME) != 0) {
        return sleep_until(scene, thread, when_shown(scene, thread.call.integer(0), time), 0);
    }
    return sleep_until(scene, thread, after(thread.called_at, time), arguments[3]);
}

Verdict yield_core(Scene& scene, Thread& thread) {
    return found_nothing(scene, thread, Answer{});
}

Verdict await_any_signal(Scene& /*scene*/, Thread& thread) {
    return thread.wake == Wake::kSignal ? Verdict(Answer{-EINTR}) : Wait{};
}

// With the signal pending, the kernel returns at once, and has the right mask for the handler.
Verdict await_signal_with_mask(Scene& /*scene*/, Thread& thread) {
    if (thread.wake == Wake::kSignal) {
        return PassOn{};
    }
    return Wait{.blocked = thread.read<SignalSet>(thread.call.arguments[0])};
}

Verdict take_signal(Scene& scene, Thread& thread) {
    const auto awaited = thread.read<SignalSet>(thread.call.arguments[0]);
    const ThreadStatus status = status_of(thread.id);
    if (((status.pending | status.pending_for_process) & awaited) != 0) {
        return PassOn{};
    }
    if (thread.wake == Wake::kSignal) {
        return Answer{-EINTR};
    }
    const Instant deadline = deadline_after(thread, thread.call.arguments[2]);
    if (scene.now >= deadline) {
        return found_nothing(scene, thread, Answer{-EAGAIN});
    }
    return Wait{.deadline = deadline, .awaited = awaited};
}

}  // namespace

std::span<const CallKind> time_calls() {
    constexpr auto kNoSign = CallKind::Sign::kOfNothing;
    static constexpr auto kCalls = std::to_array<CallKind>({
        {SYS_clock_gettime, "clock_gettime", get_clock, kNoSign},
        {SYS_gettimeofday, "gettimeofday", get_time_of_day, kNoSign},
        {SYS_time, "time", get_seconds, kNoSign},
        {SYS_times, "times", get_ticks, kNoSign},
        {SYS_sysinfo, "sysinfo", get_system_info, kNoSign},
        {SYS_nanosleep, "nanosleep", sleep_for, kNoSign},
        {SYS_clock_nanosleep, "clock_nanosleep", sleep_on_clock, kNoSign},
        {SYS_sched_yield, "sched_yield", yield_core, kNoSign},
        {SYS_pause, "pause", await_any_signal},
        {SYS_rt_sigsuspend, "sigsuspend", await_signal_with_mask},
        {SYS_rt_sigtimedwait, "sigtimedwait", take_signal, kNoSign},
    });
    return kCalls;
}

}  // namespace ronic::virtual_clock
