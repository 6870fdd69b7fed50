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

void seal(const transport::Outgoing& item) {
    if (!item.sealed) {
        wire::seal(item.packet.bytes());
    }
}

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
    const size_t limit = std::min(channels_.outgoing.waiting(), burst_.size());
    if (limit == 0) {
        held_by_pacer_ = false;
        return false;
    }
    first_ = 0;
    end_ = 0;
    size_t taken = 0;
    for (; taken < limit; ++taken) {
        const transport::Outgoing& item = channels_.outgoing[taken];
        if (wire::load_raw<wire::Mac>(item.packet.data) == mac_) {
            if (!loop_back(item)) {
                break;
            }
            continue;
        }
        if (!pace(item.packet, now)) {
            break;
        }
        seal(item);
        burst_[end_] = item.packet;
        holds_credit_[end_++] = item.holds_credit;
    }
    channels_.loopback.publish();
    channels_.outgoing.pop(taken);
    return taken != 0;
}

bool TxStage::loop_back(const transport::Outgoing& item) {
    if (channels_.loopback.room() == 0) {
        return false;
    }
    seal(item);
    channels_.loopback.push(item.packet);
    counters_.looped.add();
    credits_ += item.holds_credit ? 1 : 0;
    return true;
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
