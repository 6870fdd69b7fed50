// Keeps virtual time for a command: it gives one thread its turn at a time, and runs the network
// while all of them wait.
#pragma once

#include "drivers/clock/calls/calls.h"
#include "drivers/clock/counter_trap.h"
#include "drivers/clock/overseer.h"
#include "drivers/clock/virtual_nics.h"

namespace ronic::virtual_clock {

class Timekeeper {
public:
    enum class Ending : uint8_t { kCommandEnded, kGivenUp };

    // `notifications` is from intercept().
    Timekeeper(const daemon::Settings& settings, VirtualNics& nics, Descriptor notifications,
               const Requests& requests, const Log& log);

    // No process of the command is left running when it returns.
    Ending run();

private:
    bool take_step();
    void settle();
    void wake_for_files();
    void try_call(Thread& thread);
    void name_if_not_held(Thread& thread, int error);
    void carry_out(Thread& thread, Verdict verdict);
    bool debugger_holds_time() const;
    Instant last_moment() const;
    bool move_time_on();
    void run_network_until(Instant end);
    bool wait_for_real_time(Nanos hold, Instant first);
    bool wait_at_standstill();
    void give_up(const std::string& reason);

    VirtualNics& nics_;
    Scene scene_;
    Overseer overseer_;
    CounterTrap counter_trap_;
    Instant limit_;
    std::optional<Instant> command_ended_;
    Instant last_delivery_{};  // By a NIC, to a process.
    uint64_t holder_ = 0;      // The thread that keeps its turn for as long as it need not wait.
    Instant next_signal_check_{};  // These two are in real time.
    std::optional<Instant> standing_since_;
    bool told_of_standstill_ = false;
    Ending ending_ = Ending::kCommandEnded;
};

}  // namespace ronic::virtual_clock
