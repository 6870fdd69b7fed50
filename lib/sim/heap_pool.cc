#include "sim/heap_pool.h"

#include <utility>

#include "base/check.h"

namespace ronic::sim {

namespace {

constexpr std::byte kOut{1};

}  // namespace

bool HeapPool::take(std::span<dataplane::Packet> packets) {
    if (limit_ != kNoLimit && out() + packets.size() > limit_) {
        return false;
    }
    while (free_.size() < packets.size()) {
        grow();
    }
    for (dataplane::Packet& packet : packets) {
        std::byte* buffer = free_.back();
        free_.pop_back();
        *buffer = kOut;
        packet = {buffer + kHeaderBytes, buffer};
    }
    return true;
}

[[gnu::noinline]] void HeapPool::grow() {
    buffers_.push_back(std::make_unique<std::byte[]>(kHeaderBytes + capacity_));
    free_.reserve(buffers_.capacity());
    free_.push_back(buffers_.back().get());
}

void HeapPool::release(std::span<const dataplane::Packet> packets) {
    for (const dataplane::Packet& packet : packets) {
        auto* buffer = static_cast<std::byte*>(packet.buffer);
        invariant(std::exchange(*buffer, {}) == kOut, "a packet was released twice");
        free_.push_back(buffer);
    }
}

}  // namespace ronic::sim
