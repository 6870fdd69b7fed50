// Time and rates as types, so that a duration is never mistaken for an instant or a size.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>

namespace ronic {

using Nanos = std::chrono::nanoseconds;

// CLOCK_MONOTONIC in real time; the time since the start in virtual time.
using Instant = std::chrono::time_point<std::chrono::steady_clock, Nanos>;

inline constexpr Instant kNever = Instant::max();
inline constexpr size_t kCacheLine = 64;
inline constexpr size_t kPageSize = 4096;
inline constexpr uint8_t kPriorities = 8;

// Preamble, FCS and the gap between frames: on the wire, but never stored.
inline constexpr uint32_t kEthernetOverhead = 24;

// A bit for each priority.
using PrioritySet = uint8_t;
inline constexpr PrioritySet kAllPriorities = 0xff;

constexpr PrioritySet priority_bit(unsigned priority) {
    return static_cast<PrioritySet>(1U << priority);
}

// Zero stands for no limit.
struct BitRate {
    uint64_t bits_per_second = 0;

    static constexpr BitRate gbps(double value) { return {static_cast<uint64_t>(value * 1e9)}; }
    constexpr bool unlimited() const { return bits_per_second == 0; }
    bool operator==(const BitRate&) const = default;
};

template <typename T>
constexpr T divide_up(T value, T divisor) {
    return (value + divisor - 1) / divisor;
}

template <typename T>
constexpr T round_up(T value, T multiple) {
    return divide_up(value, multiple) * multiple;
}

}  // namespace ronic
