// Seeded numbers and bytes that are the same on every machine, so two peers can derive one plan.
#pragma once

#include <cstdint>
#include <cstring>
#include <span>

namespace programs {

// The SplitMix64 generator.
class Random {
public:
    explicit Random(uint64_t seed) : state_(seed) {}

    uint64_t next() {
        state_ += 0x9e3779b97f4a7c15;
        uint64_t mixed = (state_ ^ (state_ >> 30)) * 0xbf58476d1ce4e5b9;
        mixed = (mixed ^ (mixed >> 27)) * 0x94d049bb133111eb;
        return mixed ^ (mixed >> 31);
    }

    // Both ends are included.
    uint64_t between(uint64_t low, uint64_t high) { return low + next() % (high - low + 1); }

    bool one_in(uint64_t count) { return next() % count == 0; }

    void fill(std::span<uint8_t> bytes) {
        size_t offset = 0;
        for (; offset + sizeof(uint64_t) <= bytes.size(); offset += sizeof(uint64_t)) {
            const uint64_t word = next();
            std::memcpy(&bytes[offset], &word, sizeof(word));
        }
        for (; offset < bytes.size(); ++offset) {
            bytes[offset] = static_cast<uint8_t>(next());
        }
    }

private:
    uint64_t state_;
};

}  // namespace programs
