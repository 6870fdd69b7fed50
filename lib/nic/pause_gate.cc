#include "nic/pause_gate.h"

#include <bit>

#include "transport/outbox.h"
#include "wire/frame.h"

namespace ronic::nic {

PauseGate::PauseGate(const Config& config, dataplane::PacketPool& pool)
    : pauses_acks_(config.pfc.pauses_acks),
      udp_port_(config.udp_port),
      timers_(config.link_rate),
      capacity_(capacity(config)),
      pool_(pool),
      by_dscp_(config.priorities.by_dscp) {}

PauseGate::~PauseGate() {
    for (Fifo<dataplane::Packet>& frames : frames_) {
        while (!frames.empty()) {
            const dataplane::Packet packet = frames.pop();
            pool_.release({&packet, 1});
        }
    }
}

// Every priority may be paused just as all the credits, and all the room for ACKs, are its own.
size_t PauseGate::capacity(const Config& config) {
    const size_t each = config.scheduler.credits + transport::Outbox::kAckRoom;
    return config.pfc.enabled ? kPriorities * each : 0;
}

void PauseGate::obey(const wire::Pause& pause, Instant now) {
    timers_.obey(pause, now);
    publish();
}

void PauseGate::expire(Instant now) {
    timers_.expire(now);
    publish();
}

[[gnu::noinline]] void PauseGate::publish() {
    const PrioritySet now_held = timers_.paused() | waiting_;
    if (now_held == held()) {
        return;
    }
    held_.store(now_held, std::memory_order_release);
    for (const dataplane::Stage* listener : listeners_) {
        listener->wake();
    }
}

[[gnu::noinline]] void PauseGate::set_aside(const dataplane::Packet& packet) {
    const uint8_t priority = priority_of(packet);
    frames_[priority].push(packet);
    waiting_ |= priority_bit(priority);
    ++count_;
}

[[gnu::noinline]] bool PauseGate::is_ack(const dataplane::Packet& packet) const {
    wire::Frame frame;
    return frame.parse(packet.bytes(), udp_port_, packet.omitted) == wire::ParseResult::kOk &&
           wire::operation_of(frame.opcode()) == wire::Operation::kAcknowledge;
}

unsigned PauseGate::next_released() const {
    return std::bit_width<unsigned>(waiting_ & ~timers_.paused()) - 1;
}

const dataplane::Packet* PauseGate::released() const {
    return (waiting_ & ~timers_.paused()) != 0 ? &frames_[next_released()].front() : nullptr;
}

void PauseGate::pop() {
    const unsigned priority = next_released();
    frames_[priority].pop();
    --count_;
    if (frames_[priority].empty()) {
        waiting_ &= ~priority_bit(priority);
        publish();
    }
}

}  // namespace ronic::nic
