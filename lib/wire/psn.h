// Packet sequence numbers. The wire carries 24 bits; inside they have 64 and never wrap, so that
// they compare as plain integers.
#pragma once

#include <cstdint>

namespace ronic::wire {

using Psn = int64_t;

inline constexpr uint32_t kMask24 = 0xffffff;

constexpr uint32_t on_wire(Psn psn) {
    return static_cast<uint32_t>(psn) & kMask24;
}

// The PSN with these 24 bits that lies in [near - 2^23, near + 2^23).
constexpr Psn unwrap(uint32_t bits, Psn near) {
    const auto distance = static_cast<int32_t>((bits - on_wire(near)) << 8) >> 8;
    return near + distance;
}

}  // namespace ronic::wire
