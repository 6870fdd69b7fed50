// What the parts of the virtual clock share. One thread uses all of it.
#pragma once

#include <set>

#include "base/log.h"
#include "base/random.h"
#include "drivers/clock/outside.h"
#include "drivers/clock/roster.h"
#include "drivers/clock/timers.h"
#include "drivers/clock/turns.h"

namespace ronic::virtual_clock {

struct Scene {
    Scene(const daemon::ClockConfig& settings, const host::ClockCosts& costs, uint64_t seed,
          Descriptor notifications, Log complaints);

    // Ends a turn that no call has ended, or that one has. Returns the thread's own time.
    Instant end_turn(Thread& thread);
    // For a thread that has ended.
    void forget(Thread& thread);

    // Says, once for each program and reason, that the clock cannot hold it.
    void name(const Thread& thread, const std::string& reason);

    daemon::ClockConfig config;
    Log log;
    Instant now{};
    Listener listener;
    Descriptor files;  // An epoll set.
    Roster roster;
    Turns turns;
    Timers timers;
    Outside outside;
    Random random;  // The programs'.
    std::string cpu_info;

    pid_t command = 0;
    bool has_debugger = false;                // Or has had.
    std::multimap<Instant, pid_t> doorbells;  // The processes that rang them.

    // What may have happened since it was last looked for.
    bool signals_sent = false;
    bool kernel_may_have_woken = false;

private:
    std::set<std::string> named_;
};

}  // namespace ronic::virtual_clock
