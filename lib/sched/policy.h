// The interface between the arbiter and a scheduling policy.
#pragma once

#include <memory>

#include "base/timer_wheel.h"
#include "sched/config.h"
#include "sched/messages.h"

namespace ronic::sched {

// A QP as the scheduler sees it. Its list node is the policy's while it is ready; the rest is the
// arbiter's to write.
struct Flow : ListNode<Flow>, Timer {
    enum class State : uint8_t { kIdle, kPaced, kPaused, kReady, kGranted };

    QpRef qp;
    State state = State::kIdle;
    uint8_t priority = 0;  // 7 is the highest.
    uint32_t mtu = 4096;
    uint32_t producer = 0;
    Backlog backlog;
    Instant not_before{};
};

// Chooses among the flows that are ready. Every call should take constant time.
class Policy {
public:
    virtual ~Policy() = default;

    virtual void add(Flow& flow) = 0;
    // Takes back a flow that was added and not yet picked.
    virtual void remove(Flow& flow) = 0;
    // Removes and returns the flow to serve next, or null.
    virtual Flow* pick(Instant now) = 0;
    // What a picked flow went on to send.
    virtual void charge(const Flow& /*flow*/, uint32_t /*wire_bytes*/) {}
};

// An unknown name throws.
std::unique_ptr<Policy> make_policy(const Config& config);

std::unique_ptr<Policy> make_round_robin(const Config& config);
std::unique_ptr<Policy> make_strict(const Config& config);
std::unique_ptr<Policy> make_weighted(const Config& config);

}  // namespace ronic::sched
