// Seeded random numbers that are the same with every standard library.
#pragma once

#include <cstdint>

namespace ronic {

// SplitMix64 (Steele, Lea and Flood, 2014). The standard's distributions are left to the
// implementation, so a seed would not give the same run everywhere.
class Random {
public:
    explicit Random(uint64_t seed) : state_(seed) {}

    uint64_t next() {
        state_ += 0x9e3779b97f4a7c15;
        uint64_t mixed = (state_ ^ (state_ >> 30)) * 0xbf58476d1ce4e5b9;
        mixed = (mixed ^ (mixed >> 27)) * 0x94d049bb133111eb;
        return mixed ^ (mixed >> 31);
    }

    // In [0, bound).
    uint64_t below(uint64_t bound) {
        return static_cast<uint64_t>((static_cast<__uint128_t>(next()) * bound) >> 64);
    }

    // In [0, 1).
    double fraction() { return static_cast<double>(next() >> 11) * 0x1p-53; }

    bool chance(double probability) { return fraction() < probability; }

private:
    uint64_t state_;
};

}  // namespace ronic
