#include "nic/tx_stage.h"

#include <utility>

#include "wire/icrc.h"

namespace ronic::nic {
namespace {

// An lcore is polled later than it asks, so a queue that waited may make up this much.
constexpr Nanos kCatchUp = std::chrono::microseconds(200);

constexpr Nanos kFullPortRetry = std::chrono::microseconds(20);

// A port that takes nothing for this long has lost its peer. Dropping lets the QPs time out.
constexpr Nanos kStallLimit = std::chrono::milliseconds(500);

}  // namespace

TxStage::TxStage(const Config& config, dataplane::Port& port, dataplane::PacketPool& pool,
                 Channels& channels)
    : mac_(config.mac), port_(port), pool_(pool), channels_(channels), pacer_(config.link_rate) {}

TxStage::~TxStage() {
    pool_.release(std::span(burst_).subspan(first_, end_ - first_));
}

bool TxStage::poll(Instant now) {
    deadline_ = kNever;
    bool worked = first_ == end_ && fill_burst(now);
    if (first_ != end_) {
        worked |= send_burst(now);
    }
    if (credits_ != 0) {
        channels_.credits.push(std::exchange(credits_, 0));
        channels_.credits.publish();
    }
    return worked;
}

bool TxStage::fill_burst(Instant now) {
    const size_t agent_frames = channels_.from_agents.waiting();
    const size_t data_frames = channels_.outgoing.waiting();
    if (agent_frames + data_frames == 0) {
        held_by_pacer_ = false;
        return false;
    }
    first_ = 0;
    end_ = 0;
    size_t from_agents = 0;
    while (from_agents < agent_frames &&
           accept({.packet = channels_.from_agents[from_agents], .sealed = true}, false, now)) {
        ++from_agents;
    }
    size_t from_transport = 0;
    while (from_transport < data_frames && accept(channels_.outgoing[from_transport], true, now)) {
        ++from_transport;
    }
    channels_.loopback.publish();
    channels_.from_agents.pop(from_agents);
    channels_.outgoing.pop(from_transport);
    return from_agents + from_transport != 0;
}

// Takes a frame into the burst or the loopback channel, unless it has to wait.
bool TxStage::accept(const transport::Outgoing& item, bool from_qp, Instant now) {
    const auto destination = wire::load_raw<wire::Mac>(item.packet.data);
    const bool local = destination == mac_;
    // A group may have members here too. Agents do not listen to their own broadcasts.
    const bool shared = destination.is_multicast() && from_qp;
    if ((local || shared) && channels_.loopback.room() == 0) {
        return false;
    }
    if (!local && (end_ == burst_.size() || !pace(item.packet, now))) {
        return false;
    }
    if (!item.sealed) {
        wire::seal(item.packet.bytes());
    }
    if (local) {
        loop_back(item.packet);
        credits_ += item.holds_credit ? 1 : 0;
        return true;
    }
    if (shared) {
        loop_back_copy(item.packet);
    }
    burst_[end_] = item.packet;
    holds_credit_[end_++] = item.holds_credit;
    return true;
}

void TxStage::loop_back(const dataplane::Packet& packet) {
    channels_.loopback.push(packet);
    counters_.looped.add();
}

void TxStage::loop_back_copy(const dataplane::Packet& packet) {
    dataplane::Packet copy;
    if (!pool_.take({&copy, 1})) {
        counters_.discards.add();
        return;
    }
    copy.size = packet.size;
    std::memcpy(copy.data, packet.data, packet.size);
    loop_back(copy);
}

// Returns whether the packet may start now, and if so books its time on the link.
bool TxStage::pace(const dataplane::Packet& packet, Instant now) {
    if (pacer_.free_at() > now) {
        held_by_pacer_ = true;
        deadline_ = pacer_.free_at();
        return false;
    }
    pacer_.charge(packet.size + wire::kEthernetOverhead, held_by_pacer_ ? now - kCatchUp : now);
    return true;
}

bool TxStage::send_burst(Instant now) {
    const size_t before = first_;
    const std::span<const dataplane::Packet> waiting(&burst_[first_], end_ - first_);
    const size_t sent = port_.send(waiting, now);
    uint64_t bytes = 0;
    for (const dataplane::Packet& packet : waiting.first(sent)) {
        bytes += packet.size;
    }
    counters_.packets.add(sent);
    counters_.bytes.add(bytes);
    retire(sent);
    if (sent != 0) {
        refused_since_ = kNever;
    }
    if (first_ != end_) {
        on_refused(now);
    }
    return first_ != before;
}

void TxStage::on_refused(Instant now) {
    refused_since_ = std::min(refused_since_, now);
    if (port_.link_up() && now - refused_since_ < kStallLimit) {
        deadline_ = now + kFullPortRetry;
        return;
    }
    const size_t count = end_ - first_;
    pool_.release({&burst_[first_], count});
    counters_.discards.add(count);
    retire(count);
}

void TxStage::retire(size_t count) {
    for (const size_t end = first_ + count; first_ < end; ++first_) {
        credits_ += holds_credit_[first_] ? 1 : 0;
    }
}

}  // namespace ronic::nic
