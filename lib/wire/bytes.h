// Big-endian fields at any alignment.
#pragma once

#include <endian.h>

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

namespace ronic::wire {

using Bytes = std::span<std::byte>;
using ConstBytes = std::span<const std::byte>;

template <typename T>
T load_raw(const std::byte* at) {
    T value;
    std::memcpy(&value, at, sizeof value);
    return value;
}

template <typename T>
void store_raw(std::byte* at, const T& value) {
    std::memcpy(at, &value, sizeof value);
}

inline uint8_t load8(const std::byte* at) {
    return std::to_integer<uint8_t>(*at);
}
inline uint16_t load16(const std::byte* at) {
    return be16toh(load_raw<uint16_t>(at));
}
inline uint32_t load32(const std::byte* at) {
    return be32toh(load_raw<uint32_t>(at));
}
inline uint64_t load64(const std::byte* at) {
    return be64toh(load_raw<uint64_t>(at));
}

inline void store8(std::byte* at, uint8_t value) {
    *at = std::byte{value};
}
inline void store16(std::byte* at, uint16_t value) {
    store_raw<uint16_t>(at, htobe16(value));
}
inline void store32(std::byte* at, uint32_t value) {
    store_raw<uint32_t>(at, htobe32(value));
}
inline void store64(std::byte* at, uint64_t value) {
    store_raw<uint64_t>(at, htobe64(value));
}

}  // namespace ronic::wire
