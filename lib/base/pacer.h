// Spaces transmissions at a bit rate, carrying the fraction of a nanosecond that each leaves over.
#pragma once

#include <algorithm>

#include "base/units.h"

namespace ronic {

class Pacer {
public:
    // A caller that comes late may catch up by at most `slack`. An lcore needs some, because it
    // is never polled at the very instant it asked for.
    explicit Pacer(BitRate rate = {}, Nanos slack = {}) : rate_(rate), slack_(slack) {}

    BitRate rate() const { return rate_; }
    Instant free_at() const { return free_at_; }

    void charge(uint32_t bytes, Instant now) {
        if (rate_.unlimited()) {
            return;
        }
        constexpr uint64_t kBitNanosPerByte = 8 * std::nano::den;
        const uint64_t scaled = (bytes * kBitNanosPerByte) + remainder_;
        remainder_ = scaled % rate_.bits_per_second;
        free_at_ = std::max(free_at_, now - slack_) + Nanos(scaled / rate_.bits_per_second);
    }

private:
    BitRate rate_;
    Nanos slack_;
    Instant free_at_{};
    uint64_t remainder_ = 0;
};

}  // namespace ronic
