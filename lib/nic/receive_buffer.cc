#include "nic/receive_buffer.h"

namespace ronic::nic {

ReceiveBuffer::ReceiveBuffer(const Config& config, dataplane::PacketPool& pool)
    : requests_(config.link_rate),
      config_(config.pfc),
      pool_(pool),
      by_dscp_(config.priorities.by_dscp) {}

ReceiveBuffer::~ReceiveBuffer() {
    while (!empty()) {
        const dataplane::Packet packet = pop();
        pool_.release({&packet, 1});
    }
}

[[gnu::noinline]] bool ReceiveBuffer::push(const dataplane::Packet& packet) {
    const uint8_t priority = wire::priority_of(packet.bytes(), by_dscp_);
    const uint64_t bytes = bytes_[priority] + packet.wire_size();
    if (bytes > config_.xoff_bytes + config_.headroom_bytes) {
        return false;
    }
    bytes_[priority] = bytes;
    frames_.push({packet, priority});
    if (config_.enabled && bytes > config_.xoff_bytes && !requests_.asking(priority)) {
        requests_.ask(priority);
    }
    return true;
}

[[gnu::noinline]] dataplane::Packet ReceiveBuffer::pop() {
    const Held held = frames_.pop();
    bytes_[held.priority] -= held.packet.wire_size();
    if (requests_.asking(held.priority) && bytes_[held.priority] <= config_.xoff_bytes / 2) {
        requests_.withdraw(held.priority);
    }
    return held.packet;
}

}  // namespace ronic::nic
