#include "nic/shards/mesh.h"

namespace ronic::nic {

void release_all(PacketChannel& channel, dataplane::PacketPool& pool) {
    for (size_t index = 0; index < channel.waiting(); ++index) {
        pool.release({&channel[index], 1});
    }
}

Mesh::Mesh(uint32_t shards, size_t depth, dataplane::PacketPool& pool)
    : shards_(shards), pool_(pool) {
    for (uint32_t count = 0; count < shards * shards; ++count) {
        channels_.emplace_back(depth);
    }
}

Mesh::~Mesh() {
    for (PacketChannel& channel : channels_) {
        release_all(channel, pool_);
    }
}

Mesh::Writer::Writer(Mesh& mesh, uint32_t shard) {
    for (uint32_t to = 0; to < mesh.shards_; ++to) {
        channels_.push_back(&mesh.between(shard, to));
    }
}

size_t Mesh::Writer::room() const {
    size_t least = dataplane::kBurst;
    for (const PacketChannel* channel : channels_) {
        least = std::min(least, channel->room());
    }
    return least;
}

void Mesh::Writer::publish() {
    for (PacketChannel* channel : channels_) {
        channel->publish();
    }
}

Mesh::Reader::Reader(Mesh& mesh, uint32_t shard) {
    for (uint32_t from = 0; from < mesh.shards_; ++from) {
        channels_.push_back(&mesh.between(from, shard));
    }
}

size_t Mesh::Reader::take(std::span<dataplane::Packet> packets) {
    size_t count = 0;
    const auto keep = [&](const dataplane::Packet& packet) { packets[count++] = packet; };
    for (PacketChannel* channel : std::span(channels_).subspan(first_)) {
        channel->drain(packets.size() - count, keep);
    }
    for (PacketChannel* channel : std::span(channels_).first(first_)) {
        channel->drain(packets.size() - count, keep);
    }
    if (count != 0 && ++first_ == channels_.size()) {
        first_ = 0;
    }
    return count;
}

size_t Mesh::Reader::depth() const {
    size_t total = 0;
    for (const PacketChannel* channel : channels_) {
        total += channel->depth();
    }
    return total;
}

}  // namespace ronic::nic
