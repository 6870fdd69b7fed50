// A frame in a buffer, and the pool that buffers come from.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

#include "base/units.h"

namespace ronic::dataplane {

// The most packets that a stage moves at a time.
inline constexpr size_t kBurst = 32;

// Every buffer holds this much: a 4,096-byte payload and any headers.
inline constexpr size_t kPacketCapacity = 4352;

// A plain handle. Whoever holds it passes it on or releases it, once.
struct Packet {
    std::byte* data = nullptr;
    void* buffer = nullptr;  // The pool's own: an rte_mbuf in real time.
    uint32_t size = 0;
    // Only a simulation sets these two: the payload that is not stored, and by how much the frame
    // is taken to be longer on the wire than it really would be.
    uint16_t omitted = 0;
    int16_t wire_excess = 0;

    std::span<std::byte> bytes() const { return {data, size}; }
    uint32_t frame_size() const { return size + omitted; }
    uint32_t wire_size() const { return frame_size() + kEthernetOverhead + wire_excess; }
};

// Every thread that runs a stage may call it. NICs whose ports hand buffers to each other share
// one.
class PacketPool {
public:
    virtual ~PacketPool() = default;

    // Fills all of `packets`, or none and returns false.
    virtual bool take(std::span<Packet> packets) = 0;
    virtual void release(std::span<const Packet> packets) = 0;

    // False if the pool is dry.
    bool duplicate(const Packet& original, Packet& copy) {
        if (!take({&copy, 1})) {
            return false;
        }
        copy = {copy.data, copy.buffer, original.size, original.omitted, original.wire_excess};
        std::memcpy(copy.data, original.data, original.size);
        return true;
    }
};

}  // namespace ronic::dataplane
