// The device's clock, which stamps completions: CLOCK_MONOTONIC, at one tick a nanosecond.
#pragma once

#include <cstdint>
#include <ctime>

namespace ronic::verbs {

inline constexpr uint64_t kDeviceClockKhz = 1'000'000;

inline uint64_t read_clock_ns(clockid_t clock) {
    constexpr uint64_t kNsPerSecond = 1'000'000'000;
    timespec now{};
    clock_gettime(clock, &now);
    return (static_cast<uint64_t>(now.tv_sec) * kNsPerSecond) + static_cast<uint64_t>(now.tv_nsec);
}

inline uint64_t device_clock_ns() {
    return read_clock_ns(CLOCK_MONOTONIC);
}

// Nanoseconds since the epoch, by the wall clock as it is set now.
inline uint64_t to_wall_clock_ns(uint64_t device_ns) {
    const uint64_t age = device_clock_ns() - device_ns;
    return read_clock_ns(CLOCK_REALTIME) - age;
}

}  // namespace ronic::verbs
