#include "nic/shards/shard_port.h"

namespace ronic::nic {

ShardPort::ShardPort(Crossings& crossings, uint32_t shard, dataplane::PacketPool& pool)
    : pool_(pool),
      device_(crossings.device),
      arrivals_(crossings.arrived, shard),
      own_queue_(crossings.funnelled() ? nullptr : &device_.queue(shard)),
      funnel_(crossings.leaving.between(shard, shard % crossings.queues)) {}

size_t ShardPort::send(std::span<const dataplane::Packet> packets, Instant now) {
    if (own_queue_ != nullptr) {
        return own_queue_->send(packets, now);
    }
    const size_t count = std::min(packets.size(), funnel_.room());
    for (const dataplane::Packet& packet : packets.first(count)) {
        funnel_.push(packet);
    }
    funnel_.publish();
    return count;
}

}  // namespace ronic::nic
