// A frame in a buffer, and the pool that buffers come from.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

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

    std::span<std::byte> bytes() const { return {data, size}; }
};

// Every thread that runs a stage may call it. NICs whose ports hand buffers to each other share
// one.
class PacketPool {
public:
    virtual ~PacketPool() = default;

    // Fills all of `packets`, or none and returns false.
    virtual bool take(std::span<Packet> packets) = 0;
    virtual void release(std::span<const Packet> packets) = 0;
};

}  // namespace ronic::dataplane
