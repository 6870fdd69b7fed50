#include "nic/transport_stage.h"

namespace ronic::nic {

// Packets come first: an ACK that is waiting must not lose to the timeout that it would cancel.
[[gnu::flatten]] bool TransportStage::poll(Instant now) {
    engine_.set_time(now);
    if (now >= link_.next_deadline()) [[unlikely]] {
        link_.on_deadline(now);
    }
    engine_.set_paused(gate_.pauses_acks() ? gate_.held() : 0);
    bool worked = receive();
    worked |= engine_.send_acks();
    worked |= engine_.run_timers();
    worked |= serve_grants();
    worked |= engine_.fail_overrun_qps();
    worked |= send_wakes();
    engine_.core().outbox.publish();
    if (worked && has_more(now)) {
        wake();
    }
    return worked;
}

bool TransportStage::has_more(Instant now) {
    return channels_.transport_incoming.waiting() + channels_.transport_grants.waiting() != 0 ||
           engine_.owes_acks() || next_deadline() <= now;
}

void TransportStage::count_access(uint32_t qp_number) {
    if (tags_ != nullptr) {
        tags_->access(qp_number, engine_.core().now);
    }
}

bool TransportStage::receive() {
    size_t count = 0;
    channels_.transport_incoming.drain(spent_.size(), [&](const Incoming& item) {
        count_access(item.frame.destination_qp());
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
        channels_.transport_grants.drain(dataplane::kBurst, [&](const sched::Grant& grant) {
            count_access(grant.qp.number);
            channels_.reports.push(qp_faults_.serve(grant));
        });
    if (count != 0) {
        channels_.reports.publish();
    }
    return count != 0;
}

bool TransportStage::send_wakes() {
    bool sent = false;
    while (engine_.has_wake() && channels_.wakes.room() != 0) {
        channels_.wakes.push(engine_.take_wake());
        sent = true;
    }
    if (sent) {
        channels_.wakes.publish();
    }
    return sent;
}

}  // namespace ronic::nic
