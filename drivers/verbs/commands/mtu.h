// Converts between the verbs' codes for an MTU and its bytes. Zero stands for none.
#pragma once

#include <infiniband/verbs.h>

#include <bit>

namespace ronic::verbs {

inline constexpr uint32_t kSmallestMtu = 256;

constexpr uint32_t mtu_bytes(uint8_t code) {
    return code >= IBV_MTU_256 && code <= IBV_MTU_4096 ? kSmallestMtu << (code - IBV_MTU_256) : 0;
}

// The largest that fits.
constexpr uint8_t mtu_code(uint32_t bytes) {
    const auto code = static_cast<uint8_t>(std::bit_width(bytes / kSmallestMtu));
    return code < IBV_MTU_4096 ? code : uint8_t{IBV_MTU_4096};
}

}  // namespace ronic::verbs
