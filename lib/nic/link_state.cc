#include "nic/link_state.h"

#include "hostif/device_limits.h"

namespace ronic::nic {

void LinkState::set(bool up) {
    schedule_ = {};
    change(!up);
}

void LinkState::follow(const fault::LinkPlan& plan) {
    schedule_ = fault::LinkSchedule(plan);
    change(false);
}

void LinkState::on_deadline(Instant now) {
    schedule_.on_deadline(now);
    change(schedule_.down());
}

void LinkState::change(bool down) {
    if (down_.exchange(down) == down) {
        return;
    }
    counters_.downed.add(down ? 1 : 0);
    for (transport::EventQueue* events : listeners_) {
        events->post(hostif::kPortNumber, down ? IBV_EVENT_PORT_ERR : IBV_EVENT_PORT_ACTIVE);
    }
}

}  // namespace ronic::nic
