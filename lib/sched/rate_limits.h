// Token buckets for each QP and each priority, around whatever policy there is. A turn is paid for
// afterwards, by a wait.
#pragma once

#include "sched/class_queues.h"

namespace ronic::sched {

class RateLimits {
public:
    // Null if the settings limit nothing.
    static std::unique_ptr<RateLimits> make(const Limits& limits);

    explicit RateLimits(const Limits& limits) : limits_(limits) {}

    uint32_t turn_bytes() const { return limits_.burst_bytes; }
    // It moves flow.limited_until on.
    void charge(Flow& flow, uint32_t wire_bytes, Instant now);

    // Keeps a flow whose turn has come, if its priority must wait.
    bool set_aside(Flow& flow, Instant now);
    // One of those whose wait is over, or null. They go one at a time, so that a turn costs the
    // same however many wait.
    Flow* release(Instant now);
    void remove(Flow& flow) { waiting_.remove(flow); }

    Instant next_deadline() const;

private:
    Instant paid_off(Instant debt_end, BitRate rate, uint32_t bytes, Instant now) const;

    Limits limits_;
    std::array<Instant, kPriorities> limited_until_{};
    ClassQueues waiting_;
};

}  // namespace ronic::sched
