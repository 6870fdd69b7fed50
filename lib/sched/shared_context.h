// The logical QPs of one physical context, as the arbiter sees them. They wait here in order, and
// only the first is offered to the policy. So the context has one QP's share of the link, and when
// it is paced, one flow waits on a timer and not all.
#pragma once

#include <algorithm>
#include <optional>

#include "sched/flow.h"

namespace ronic::sched {

// How a QP is multiplexed.
struct Sharing {
    uint32_t context = 0;  // A small number, which the context's other QPs have too.
    // The most in one turn. Without it a QP keeps the context until a whole WQE has gone.
    std::optional<uint32_t> slice_bytes;
};

class SharedContext {
public:
    std::optional<uint32_t> slice_bytes;
    Instant not_before{};  // Its congestion controller's pause.

    bool is_led_by(const Flow& flow) const { return leader_ == &flow; }

    void enqueue(Flow& flow, bool at_front) {
        at_front ? waiting_.push_front(flow) : waiting_.push_back(flow);
    }

    // The flow that has become the leader, if one has.
    Flow* elect() {
        if (leader_ != nullptr || waiting_.empty()) {
            return nullptr;
        }
        leader_ = &waiting_.pop_front();
        return leader_;
    }

    void resign(const Flow& flow) {
        if (is_led_by(flow)) {
            leader_ = nullptr;
        }
    }

    // Cuts a grant down to a slice or to one WQE. Returns whether the next QP's may follow it at
    // once, so that their cache misses overlap.
    bool trim(Grant& grant, const Flow& flow) const {
        if (slice_bytes) {
            grant.bytes = std::min(grant.bytes, *slice_bytes);
            grant.packets = std::min<uint64_t>(grant.packets, packets_in_slice(flow));
            return true;
        }
        const uint64_t rest = estimate_packets(1, flow.backlog.head, flow.mtu);
        grant.packets = std::min<uint64_t>(grant.packets, rest);
        return grant.packets == rest;
    }

    // Whether a flow that has had a turn keeps its place. One that found the context paced was not
    // served at all.
    bool owes_another_turn(const Report& report) const {
        const Head& next = report.backlog.head;
        const bool inside_wqe = !slice_bytes && next.bytes < next.whole_bytes;
        return report.backlog.packets != 0 && (report.packets == 0 || inside_wqe);
    }

private:
    uint64_t packets_in_slice(const Flow& flow) const {
        const Head& head = flow.backlog.head;
        const bool full_packets = head.outbound && head.bytes > flow.mtu;
        return full_packets ? divide_up(*slice_bytes, flow.mtu) : UINT32_MAX;
    }

    List<Flow> waiting_;
    Flow* leader_ = nullptr;
};

}  // namespace ronic::sched
