// Spaces transmissions at a bit rate, carrying the fraction of a nanosecond that each leaves over.
#pragma once

#include <algorithm>

#include "base/units.h"

namespace ronic {

class Pacer {
public:
    explicit Pacer(BitRate rate) : rate_(rate), per_byte_(time_per_byte(rate)) {}

    BitRate rate() const { return rate_; }
    Instant free_at() const { return free_at_; }

    // The transmission starts at `ready`, or when the one before it has ended.
    void charge(uint32_t bytes, Instant ready) {
        if (rate_.unlimited()) {
            return;
        }
        const Scaled scaled = (bytes * per_byte_) + remainder_;
        remainder_ = static_cast<uint64_t>(scaled);
        free_at_ = std::max(free_at_, ready) + Nanos(static_cast<int64_t>(scaled >> kFractionBits));
    }

private:
    // Nanoseconds in fixed point, which spares each packet a division.
    using Scaled = __uint128_t;
    static constexpr unsigned kFractionBits = 64;

    static Scaled time_per_byte(BitRate rate) {
        constexpr Scaled kBitNanosPerByte = Scaled{8 * std::nano::den} << kFractionBits;
        return rate.unlimited() ? 0 : divide_up<Scaled>(kBitNanosPerByte, rate.bits_per_second);
    }

    BitRate rate_;
    Instant free_at_{};
    Scaled per_byte_;
    uint64_t remainder_ = 0;
};

}  // namespace ronic
