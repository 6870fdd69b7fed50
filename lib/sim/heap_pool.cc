#include "sim/heap_pool.h"

#include <utility>

#include "base/check.h"

namespace ronic::sim {

bool HeapPool::take(std::span<dataplane::Packet> packets) {
    if (out() + packets.size() > limit_) {
        return false;
    }
    while (free_.size() < packets.size()) {
        buffers_.push_back(std::make_unique<Buffer>());
        free_.reserve(buffers_.capacity());
        free_.push_back(buffers_.back().get());
    }
    for (dataplane::Packet& packet : packets) {
        Buffer* buffer = free_.back();
        free_.pop_back();
        buffer->out = true;
        packet = {buffer->bytes.data(), buffer};
    }
    return true;
}

void HeapPool::release(std::span<const dataplane::Packet> packets) {
    for (const dataplane::Packet& packet : packets) {
        auto* buffer = static_cast<Buffer*>(packet.buffer);
        invariant(std::exchange(buffer->out, false), "a packet was released twice");
        free_.push_back(buffer);
    }
}

}  // namespace ronic::sim
