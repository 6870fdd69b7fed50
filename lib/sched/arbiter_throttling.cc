// The arbiter's part in throttling: it lets WQEs into the NIC as the policy's throttle says.
#include "sched/arbiter.h"

namespace ronic::sched {

void Arbiter::on_throttled_doorbell(Flow& flow, const Doorbell& doorbell, Instant now) {
    flow.posted = doorbell.producer;
    if (flow.work != nullptr && flow.held_back() > flow.work->depth()) {
        // No honest program writes that. The transport is shown it, and fails the QP.
        throttle_->forget(flow);
        flow.producer = flow.posted;
        flow.retired = flow.posted;
    }
    if (flow.held_back() == 0) {
        add_work(flow, {}, now);
    } else {
        admit(flow, now);
    }
}

// News of WQEs that entered under an earlier policy is ignored.
void Arbiter::on_progress(Flow& flow, const Progress& progress, Instant now) {
    if (flow.qp != progress.qp || throttle_ == nullptr ||
        progress.retired - flow.retired > flow.producer - flow.retired) {
        return;
    }
    flow.retired = progress.retired;
    throttle_->on_retired(flow, now);
    if (flow.held_back() != 0) {
        admit(flow, now);
    }
}

void Arbiter::admit(Flow& flow, Instant now) {
    if (const uint32_t wqes = throttle_->admit(flow, now); wqes != 0) {
        const Head head = flow.head_at(flow.producer);
        flow.producer += wqes;
        add_work(flow, {estimate_packets(wqes, head, flow.mtu), head}, now);
    }
}

}  // namespace ronic::sched
