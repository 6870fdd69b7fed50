// The bytes of a verified message, which both ends work out for themselves.
#pragma once

#include <cstring>
#include <span>

#include "base/random.h"

namespace ronic::traffic {

// No two messages have the same, so stale, misplaced and misdelivered bytes all show.
inline Random pattern_of(uint64_t seed, uint32_t qp, uint64_t sequence) {
    return Random(Random(Random(Random(seed).next() + qp).next() + sequence).next());
}

inline void fill(std::span<std::byte> bytes, Random pattern) {
    size_t at = 0;
    for (; at + sizeof(uint64_t) <= bytes.size(); at += sizeof(uint64_t)) {
        const uint64_t word = pattern.next();
        std::memcpy(bytes.data() + at, &word, sizeof word);
    }
    const uint64_t last = pattern.next();
    std::memcpy(bytes.data() + at, &last, bytes.size() - at);
}

inline bool matches(std::span<const std::byte> bytes, Random pattern) {
    uint64_t difference = 0;
    size_t at = 0;
    for (; at + sizeof(uint64_t) <= bytes.size(); at += sizeof(uint64_t)) {
        uint64_t word = 0;
        std::memcpy(&word, bytes.data() + at, sizeof word);
        difference |= word ^ pattern.next();
    }
    const uint64_t last = pattern.next();
    return difference == 0 && std::memcmp(bytes.data() + at, &last, bytes.size() - at) == 0;
}

}  // namespace ronic::traffic
