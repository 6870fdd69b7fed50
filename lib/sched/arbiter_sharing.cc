// The arbiter's part in multiplexing: how flows join, lead and leave a shared context.
#include <utility>

#include "sched/arbiter.h"

namespace ronic::sched {

// Control changes come with no time. A flow that is offered at time zero is due at once.
void Arbiter::share(Flow& flow, const Sharing& sharing) {
    const bool waiting = flow.state != Flow::State::kIdle && flow.state != Flow::State::kGranted;
    if (waiting) {
        withdraw(flow);
    }
    leave_context(flow);
    flow.context = &contexts_[sharing.context];
    flow.context->slice_bytes = sharing.slice_bytes;
    if (waiting) {
        offer(flow, Instant{});
    }
}

void Arbiter::leave_context(Flow& flow) {
    if (SharedContext* context = std::exchange(flow.context, nullptr)) {
        context->resign(flow);
        advance(*context, Instant{});
    }
}

// A flow that must wait for reasons of its own does so outside, where it holds up no other.
void Arbiter::offer_shared(Flow& flow, Instant now) {
    SharedContext& context = *flow.context;
    if (flow.earliest() > std::max(now, context.not_before)) {
        context.resign(flow);
        hand_over(flow, flow.earliest(), now);
    } else if (context.is_led_by(flow)) {
        hand_over(flow, context.not_before, now);
    } else {
        flow.state = Flow::State::kQueued;
        context.enqueue(flow, std::exchange(flow.keeps_place, false));
    }
    advance(context, now);
}

void Arbiter::advance(SharedContext& context, Instant now) {
    if (Flow* leader = context.elect()) {
        hand_over(*leader, context.not_before, now);
    }
}

}  // namespace ronic::sched
