#include "nic/transport_stage.h"

namespace ronic::nic {

// Packets come first: an ACK that is waiting must not lose to the timeout that it would cancel.
bool TransportStage::poll(Instant now) {
    engine_.set_time(now);
    if (now >= link_.next_deadline()) [[unlikely]] {
        link_.on_deadline(now);
    }
    bool worked = receive();
    worked |= engine_.send_acks();
    worked |= engine_.run_timers();
    worked |= serve_grants();
    worked |= engine_.fail_overrun_qps();
    worked |= send_wakes();
    engine_.core().outbox.publish();
    return worked;
}

bool TransportStage::receive() {
    size_t count = 0;
    channels_.cached_incoming.drain(spent_.size(), [&](const Incoming& item) {
        engine_.receive(item.frame);
        spent_[count++] = item.packet;
    });
    if (count == 0) {
        return false;
    }
    engine_.finish_receiving();
    pool_.release(std::span(spent_).first(count));
    return true;
}

bool TransportStage::serve_grants() {
    const size_t count =
        channels_.cached_grants.drain(dataplane::kBurst, [&](const sched::Grant& grant) {
            channels_.reports.push(qp_faults_.serve(engine_, grant));
        });
    channels_.reports.publish();
    return count != 0;
}

bool TransportStage::send_wakes() {
    bool sent = false;
    while (engine_.has_wake() && channels_.wakes.room() != 0) {
        channels_.wakes.push(engine_.take_wake());
        sent = true;
    }
    channels_.wakes.publish();
    return sent;
}

}  // namespace ronic::nic
