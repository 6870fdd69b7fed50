#include "sched/arbiter.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace ronic::sched {

Arbiter::Arbiter(const Config& config)
    : policy_(make_policy(config)),
      credit_limit_(config.credits),
      credits_(config.credits),
      quantum_bytes_(config.quantum_bytes),
      quantum_packets_(config.quantum_packets) {}

void Arbiter::reconfigure(const Config& config, SlotTable<Flow>& flows) {
    const std::unique_ptr<Policy> old = std::exchange(policy_, make_policy(config));
    flows.for_each([&](Flow& flow) {
        if (flow.state == Flow::State::kReady) {
            old->remove(flow);
            policy_->add(flow);
        }
    });
    credits_ += int64_t{config.credits} - std::exchange(credit_limit_, config.credits);
    quantum_bytes_ = config.quantum_bytes;
    quantum_packets_ = config.quantum_packets;
}

void Arbiter::restart(Flow& flow, QpRef qp, uint32_t producer) {
    if (flow.state == Flow::State::kReady) {
        policy_->remove(flow);
    }
    List<Flow>::remove(flow);
    flow.cancel();
    flow.qp = qp;
    flow.state = Flow::State::kIdle;
    flow.producer = producer;
    flow.backlog = {};
    flow.not_before = {};
}

void Arbiter::set_path(Flow& flow, uint8_t priority, uint32_t mtu) {
    const bool with_policy = flow.state == Flow::State::kReady;
    if (with_policy) {
        policy_->remove(flow);
    }
    flow.priority = priority;
    flow.mtu = mtu;
    if (with_policy) {
        policy_->add(flow);
    }
}

void Arbiter::on_doorbell(Flow& flow, const Doorbell& doorbell, Instant now) {
    if (flow.qp != doorbell.qp) {
        return;
    }
    const uint32_t new_wqes = doorbell.producer - flow.producer;
    flow.producer = doorbell.producer;
    add_work(flow, {estimate_packets(new_wqes, doorbell.head, flow.mtu), doorbell.head}, now);
}

void Arbiter::on_wake(Flow& flow, const Wake& wake, Instant now) {
    if (flow.qp != wake.qp) {
        return;
    }
    if (wake.not_before < flow.not_before) {
        flow.not_before = wake.not_before;
        if (flow.state == Flow::State::kPaced) {
            flow.cancel();
            flow.state = Flow::State::kIdle;
        }
    } else if (wake.not_before != kNever && flow.state == Flow::State::kIdle) {
        flow.not_before = wake.not_before;
    }
    // A wake tells of all that the transport knows, part of which may be counted here already.
    Backlog more = wake.backlog;
    more.packets -= std::min(more.packets, flow.backlog.packets);
    add_work(flow, more, now);
}

void Arbiter::on_report(Flow& flow, const Report& report, Instant now) {
    credits_ += report.unused_credits;
    if (flow.qp != report.qp) {
        return;
    }
    policy_->charge(flow, report.wire_bytes);
    // The flow's backlog is what arrived during the grant, and stands behind the report's.
    if (report.backlog.packets != 0) {
        flow.backlog = {flow.backlog.packets + report.backlog.packets, report.backlog.head};
    }
    flow.not_before = report.not_before;
    flow.state = Flow::State::kIdle;
    if (flow.backlog.packets != 0) {
        offer(flow, now);
    }
}

// Even news of no packets earns a turn: a QP in error flushes its queues in one.
void Arbiter::add_work(Flow& flow, const Backlog& work, Instant now) {
    if (flow.backlog.packets == 0) {
        flow.backlog.head = work.head;
    }
    flow.backlog.packets = std::max<uint64_t>(flow.backlog.packets + work.packets, 1);
    if (flow.state == Flow::State::kIdle) {
        offer(flow, now);
    }
}

void Arbiter::offer(Flow& flow, Instant now) {
    if (flow.not_before > now) {
        flow.state = Flow::State::kPaced;
        paced_.arm(flow, flow.not_before);
    } else {
        flow.state = Flow::State::kReady;
        policy_->add(flow);
    }
}

void Arbiter::change_paused(PrioritySet paused, Instant now) {
    const unsigned resumed = std::exchange(paused_, paused) & ~paused;
    for (unsigned rest = resumed; rest != 0; rest &= rest - 1) {
        List<Flow>& flows = paused_flows_[std::countr_zero(rest)];
        while (!flows.empty()) {
            offer(flows.pop_front(), now);
        }
    }
}

// A paused flow is set aside when its turn comes, so no policy needs to know of pauses.
Flow* Arbiter::pick(Instant now) {
    Flow* flow = policy_->pick(now);
    while (flow != nullptr && (paused_ & priority_bit(flow->priority)) != 0) {
        flow->state = Flow::State::kPaused;
        paused_flows_[flow->priority].push_back(*flow);
        flow = policy_->pick(now);
    }
    return flow;
}

std::optional<Grant> Arbiter::next_grant(Instant now) {
    while (Timer* due = paced_.pop_due(now)) {
        offer(static_cast<Flow&>(*due), now);
    }
    Flow* flow = credits_ <= 0 ? nullptr : pick(now);
    if (flow == nullptr) {
        return std::nullopt;
    }
    const auto packets = static_cast<uint32_t>(std::min<uint64_t>(
        {flow->backlog.packets, static_cast<uint64_t>(credits_), quantum_packets_}));
    credits_ -= packets;
    flow->state = Flow::State::kGranted;
    flow->backlog = {};
    return Grant{flow->qp, flow->producer, packets, quantum_bytes_};
}

}  // namespace ronic::sched
