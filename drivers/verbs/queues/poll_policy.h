// What a thread does while its polls find nothing.
//
// When programs and the daemon outnumber the cores, a poller that never yields makes every exchange
// cost a scheduler quantum. The count is the thread's and not a CQ's, so that an idle CQ polled
// beside a busy one causes no yield.
#pragma once

#include <sched.h>

#include "drivers/verbs/connection.h"

namespace ronic::verbs {

class PollPolicy {
public:
    static PollPolicy& of_this_thread() {
        // The model needs no call to find the variable, and suits a library that is preloaded.
        [[gnu::tls_model("initial-exec")]] static thread_local constinit PollPolicy policy;
        return policy;
    }

    void found_work() { empty_polls_ = 0; }

    void found_nothing(const Connection& connection) {
        if (++empty_polls_ < kEmptyPollsPerYield) {
            return;
        }
        empty_polls_ = 0;
        sched_yield();
        if (++yields_ % kYieldsPerDaemonCheck == 0) {
            connection.check_daemon();
        }
    }

private:
    // Primes, so that a loop over several devices' CQs comes to check each device.
    static constexpr unsigned kEmptyPollsPerYield = 127;
    static constexpr unsigned kYieldsPerDaemonCheck = 1021;

    unsigned empty_polls_ = 0;
    unsigned yields_ = 0;
};

}  // namespace ronic::verbs
