// Spaces transmissions at a bit rate, carrying the fraction of a nanosecond that each leaves over.
#pragma once

#include <algorithm>

#include "base/units.h"

namespace ronic {

class Pacer {
public:
    explicit Pacer(BitRate rate) : rate_(rate) {}

    BitRate rate() const { return rate_; }
    Instant free_at() const { return free_at_; }

    // The transmission starts at `ready`, or when the one before it has ended.
    void charge(uint32_t bytes, Instant ready) {
        if (rate_.unlimited()) {
            return;
        }
        constexpr uint64_t kBitNanosPerByte = 8 * std::nano::den;
        const uint64_t scaled = (bytes * kBitNanosPerByte) + remainder_;
        remainder_ = scaled % rate_.bits_per_second;
        free_at_ = std::max(free_at_, ready) + Nanos(scaled / rate_.bits_per_second);
    }

private:
    BitRate rate_;
    Instant free_at_{};
    uint64_t remainder_ = 0;
};

}  // namespace ronic
