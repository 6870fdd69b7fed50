// The contract between a daemon that keeps virtual time and the programs that run on it.
//
// One thread runs at a time, and has the turn. It may run a little ahead of the network, on the
// time in the shared page. Any system call that the daemon intercepts ends the turn.
#pragma once

#include <atomic>
#include <cstdint>
#include <ctime>

#include "base/units.h"

namespace ronic::host {

// A system call that no kernel has, by which a thread speaks to the daemon. Its one argument is a
// ClockRequest.
inline constexpr long kClockCall = 0x7c10c;

enum class ClockRequest : uint8_t {
    // These return a descriptor, or EPERM in a debugger, which stays in real time.
    kOpenPage,
    kOpenCpuInfo,
    kOpenUptime,
    // These return when it is the thread's turn, with the number by which the page knows it. The
    // first waits until the network has caught up, and the second until something may have changed.
    kCatchUp,
    kIdle,
};

// The timestamp counter ticks once a nanosecond on every machine.
inline constexpr unsigned kCounterMegahertz = 1000;

// The calling thread's CPU time, by the one name for it that the daemon leaves to the kernel.
inline constexpr clockid_t kRealThreadClock = -2;

// Programs take a time of zero seconds for none, as Open MPI's MPI_Wtime does.
inline constexpr Nanos kUptimeAtStart = std::chrono::seconds(1000);

// What a clock shows at the start. Clocks of CPU time run as CLOCK_MONOTONIC does, but from zero.
constexpr Nanos clock_origin(clockid_t clock, Nanos epoch) {
    const bool tells_the_date = clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE ||
                                clock == CLOCK_REALTIME_ALARM || clock == CLOCK_TAI;
    if (clock < 0 || clock == CLOCK_PROCESS_CPUTIME_ID || clock == CLOCK_THREAD_CPUTIME_ID) {
        return {};
    }
    return tells_the_date ? epoch : kUptimeAtStart;
}

// A thread idles once it has asked in vain so often, with no post or completion between. A try that
// is slow in real time counts for more.
inline constexpr uint32_t kTriesBeforeIdling = 64;
inline constexpr uint32_t kTriesForAReading = 4;
inline constexpr uint32_t kTriesForASystemCall = 8;

struct ClockCosts {
    Nanos reading{};
    Nanos post{};
    Nanos post_wqe{};
    Nanos poll{};  // For each completion.
};

// Programs can write all of it, so the daemon trusts none.
struct ClockPage {
    ClockCosts costs;
    Nanos epoch{};
    double cpu_scale = 0;

    // The turn. A signal's handler may use these too.
    std::atomic<uint64_t> holder;
    std::atomic<Instant> time;
    // After these times, the thread lets the network catch up before it goes on.
    std::atomic<Instant> verbs_until;
    std::atomic<Instant> readings_until;
    std::atomic<Instant> rang_at;      // When it first rang a sleeping NIC's doorbell.
    std::atomic<Nanos> paid_cpu_time;  // The thread's CPU time when it was last charged for it.
    std::atomic<uint32_t> tries;
    std::atomic<uint32_t> most_tries;
    std::atomic<bool> progressed;
    std::atomic<bool> read_the_clock;
};

// What the daemon sends with the signal by which it asks a thread whether it is spinning.
enum ProbeFlag : int {
    kProbeMark = 0x7c10c00,
    kProbeLongTurn = 1,
    kProbeDebugged = 2,
};

// What the verbs library tells the clock's library, whose `ronic_verbs_clock()` gives it.
struct VerbsClock {
    void (*before_post)(uint32_t wqes);
    void (*ring)();
    void (*before_poll)();
    void (*after_poll)(const void* queue, uint32_t completions);
    // Until the thread's next call, the network has nothing to do before the thread's own time.
    void (*catch_up)();
};

}  // namespace ronic::host
