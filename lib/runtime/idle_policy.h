// What an lcore does after a round without work: spin, yield its core, or sleep.
#pragma once

#include "base/units.h"

namespace ronic::runtime {

struct IdleConfig {
    // How long an idle lcore keeps polling before it sleeps, if it has a core to itself.
    Nanos spin = std::chrono::microseconds(200);
};

class IdlePolicy {
public:
    explicit IdlePolicy(const IdleConfig& config) : config_(config) {}

    void on_work(Instant now) { last_work_ = now; }

    // May yield the core. Returns whether it is time to sleep.
    bool on_idle(Instant now);

private:
    IdleConfig config_;
    Instant last_work_{};
    Instant last_yield_{};
    Instant crowded_until_{};
};

}  // namespace ronic::runtime
