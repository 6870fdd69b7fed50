// Sends the frames of several shards on one queue of a device, and gives up on them as tx does.
#pragma once

#include "base/counters.h"
#include "nic/shards/crossings.h"
#include "nic/stall_watch.h"

namespace ronic::nic {

class Funnel {
public:
    // On the queue that `shard` polls. It counts what it drops in `discards`.
    Funnel(Crossings& crossings, uint32_t shard, dataplane::PacketPool& pool, Counter& discards);
    Funnel(const Funnel&) = delete;
    Funnel& operator=(const Funnel&) = delete;
    ~Funnel() { pool_.release(unsent_); }

    // As a stage's.
    bool poll(Instant now);
    Instant next_deadline() const { return unsent_.empty() ? kNever : retry_at_; }

    // Any thread may ask.
    size_t waiting() const { return leaving_.depth(); }

private:
    bool on_refused(Instant now);

    dataplane::Port& device_;
    dataplane::Port& queue_;
    dataplane::PacketPool& pool_;
    Counter& discards_;
    Mesh::Reader leaving_;
    std::array<dataplane::Packet, dataplane::kBurst> burst_;
    std::span<const dataplane::Packet> unsent_;
    StallWatch stall_;
    Instant retry_at_{};
};

}  // namespace ronic::nic
