#include "nic/shards/steering_stage.h"

#include "wire/frame.h"

namespace ronic::nic {

SteeringStage::SteeringStage(const Config& config, Crossings& crossings, uint32_t shard,
                             dataplane::PacketPool& pool, const Loop& loop)
    : crossings_(crossings),
      shard_(shard),
      udp_port_(config.udp_port),
      pool_(pool),
      queue_(shard < crossings.queues ? &crossings.device.queue(shard) : nullptr),
      loop_(loop),
      arrived_(crossings.arrived, shard),
      looped_out_(crossings.looped, shard),
      looped_in_(crossings.looped, shard) {
    if (queue_ != nullptr) {
        queue_->set_receiver(*this);
    }
    if (queue_ != nullptr && crossings.funnelled()) {
        funnel_.emplace(crossings, shard, pool, counters_.discards);
    }
}

bool SteeringStage::poll(Instant now) {
    bool worked = funnel_ && funnel_->poll(now);
    worked |= queue_ != nullptr && receive(now);
    worked |= loop_.from_tx.waiting() != 0 && spread_looped();
    worked |= gather_looped();
    return worked;
}

// A shard that has been too slow wakes this stage when it makes room.
Instant SteeringStage::next_deadline() const {
    const bool listening = queue_ != nullptr && arrived_.room() != 0;
    return std::min(listening ? queue_->next_deadline() : kNever,
                    funnel_ ? funnel_->next_deadline() : kNever);
}

size_t SteeringStage::waiting() const {
    return loop_.from_tx.depth() + looped_in_.depth() + (funnel_ ? funnel_->waiting() : 0);
}

bool SteeringStage::receive(Instant now) {
    const size_t room = arrived_.room();
    const size_t count = room == 0 ? 0 : queue_->receive(std::span(burst_).first(room), now);
    if (count == 0) {
        return false;
    }
    for (const dataplane::Packet& packet : std::span(burst_).first(count)) {
        steer(packet, arrived_);
    }
    arrived_.publish();
    return true;
}

bool SteeringStage::spread_looped() {
    const size_t count = loop_.from_tx.drain(
        looped_out_.room(), [&](const dataplane::Packet& packet) { steer(packet, looped_out_); });
    looped_out_.publish();
    return count != 0;
}

bool SteeringStage::gather_looped() {
    const size_t room = std::min(loop_.to_rx.room(), burst_.size());
    const size_t count = looped_in_.take(std::span(burst_).first(room));
    for (const dataplane::Packet& packet : std::span(burst_).first(count)) {
        loop_.to_rx.push(packet);
    }
    loop_.to_rx.publish();
    return count != 0;
}

// What names no QP goes to shard 0, which has the agents.
void SteeringStage::steer(const dataplane::Packet& packet, Mesh::Writer& out) {
    wire::Frame frame;
    const wire::ParseResult result = frame.parse(packet.bytes(), udp_port_, packet.omitted);
    if (result == wire::ParseResult::kNotRoce || result == wire::ParseResult::kMalformed) {
        hand_over(packet, 0, out);
    } else if (frame.destination_qp() == wire::kMulticastQp) {
        steer_multicast(packet, out);
    } else {
        hand_over(packet, crossings_.map.shard_of(frame.destination_qp()), out);
    }
}

// The frame itself is handed over last, since it cannot be copied once it is another's.
void SteeringStage::steer_multicast(const dataplane::Packet& packet, Mesh::Writer& out) {
    std::optional<uint32_t> first;
    for (uint32_t to = 0; to < crossings_.map.shards(); ++to) {
        if (crossings_.memberships[to].load(std::memory_order_relaxed) == 0) {
            continue;
        }
        dataplane::Packet copy;
        if (!first) {
            first = to;
        } else if (pool_.duplicate(packet, copy)) {
            hand_over(copy, to, out);
        } else {
            counters_.uncopied.add();
        }
    }
    hand_over(packet, first.value_or(shard_), out);
}

void SteeringStage::hand_over(const dataplane::Packet& packet, uint32_t to, Mesh::Writer& out) {
    counters_.crossed.add(to != shard_ ? 1 : 0);
    out.push(to, packet);
}

}  // namespace ronic::nic
