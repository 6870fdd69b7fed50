#include "nic/rx_stage.h"

#include <algorithm>

namespace ronic::nic {
namespace {

// The top bit of a P_Key says whether its sender is a full member of the partition.
constexpr uint16_t kPartitionBits = 0x7fff;

}  // namespace

RxStage::RxStage(const Config& config, std::vector<wire::IpAddress> addresses,
                 dataplane::Port& port, dataplane::PacketPool& pool, Channels& channels)
    : mac_(config.mac),
      udp_port_(config.udp_port),
      addresses_(std::move(addresses)),
      port_(port),
      pool_(pool),
      channels_(channels) {
    port_.set_receiver(*this);
}

bool RxStage::poll(Instant now) {
    // The two sources take turns at going first, so that neither starves when room is short.
    size_t count = loopback_first_ ? 0 : receive_from_port(now);
    count +=
        channels_.loopback.drain(room(), [&](const dataplane::Packet& packet) { steer(packet); });
    count += loopback_first_ ? receive_from_port(now) : 0;
    if (count == 0) {
        return false;
    }
    loopback_first_ = !loopback_first_;
    channels_.incoming.publish();
    return true;
}

Instant RxStage::next_deadline() const {
    return room() == 0 ? kNever : port_.next_deadline();
}

size_t RxStage::receive_from_port(Instant now) {
    const size_t limit = room();
    const size_t count = limit == 0 ? 0 : port_.receive(std::span(burst_).first(limit), now);
    for (const dataplane::Packet& packet : std::span(burst_).first(count)) {
        counters_.packets.add();
        counters_.bytes.add(packet.size);
        steer(packet);
    }
    return count;
}

void RxStage::steer(const dataplane::Packet& packet) {
    Incoming item{packet};
    if (Counter* reason = reason_to_drop(packet, item.frame)) {
        reason->add();
        pool_.release({&packet, 1});
    } else {
        channels_.incoming.push(item);
    }
}

// An unknown opcode goes on, because the QP owes its sender a NAK.
Counter* RxStage::reason_to_drop(const dataplane::Packet& packet, wire::Frame& frame) {
    const wire::ParseResult result = frame.parse(packet.bytes(), udp_port_);
    if (result == wire::ParseResult::kNotRoce) {
        return &counters_.not_roce;
    }
    if (frame.destination_mac() != mac_) {
        return &counters_.not_ours;
    }
    if (result == wire::ParseResult::kMalformed) {
        return &counters_.malformed;
    }
    if (!frame.icrc_matches()) {
        return &counters_.icrc_errors;
    }
    if (std::ranges::find(addresses_, frame.destination()) == addresses_.end()) {
        return &counters_.not_ours;
    }
    if ((frame.pkey() & kPartitionBits) != kPartitionBits) {
        return &counters_.bad_pkey;
    }
    return nullptr;
}

}  // namespace ronic::nic
