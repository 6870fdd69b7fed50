// The shape of an af_packet socket's two rings, which are as deep as the process may lock.
#pragma once

#include <cstddef>
#include <cstdint>

namespace ronic::ethdev {

struct PacketRing {
    // Enough for a burst from many QPs while the lcore waits for a CPU.
    static constexpr size_t kWantedSlots = 4096;

    // Raises the soft limit on locked memory. Throws std::runtime_error if no ring fits under it.
    static PacketRing deepest(uint32_t payload_bytes);

    size_t slot_bytes = 0;
    size_t slots_per_block = 0;
    size_t slots = 0;
};

}  // namespace ronic::ethdev
