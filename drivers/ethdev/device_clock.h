// Turns a device's timestamps, which count ticks at a rate that it does not state, into our time.
#pragma once

#include <cstdint>

#include "base/units.h"

namespace ronic::ethdev {

class DeviceClock {
public:
    // Both clocks, at one moment.
    struct Reading {
        uint64_t ticks = 0;
        Instant time;
    };

    explicit DeviceClock(const Reading& first) : first_(first), latest_(first) {}

    // The rate is measured since the first reading, so it grows more exact.
    void update(const Reading& reading) { latest_ = reading; }
    Instant updated_at() const { return latest_.time; }

    // A stamp is placed relative to the latest reading, so drift does not add up. One that is more
    // than a second from it, as after the device's clock has been set, gets that reading's time.
    Instant time_of(uint64_t stamp) const {
        const auto ticks = static_cast<double>(static_cast<int64_t>(latest_.ticks - first_.ticks));
        if (ticks <= 0) {
            return latest_.time;
        }
        const auto ticks_ago = static_cast<double>(static_cast<int64_t>(latest_.ticks - stamp));
        const auto age = (latest_.time - first_.time) * (ticks_ago / ticks);
        const bool credible = std::chrono::abs(age) <= std::chrono::seconds(1);
        return latest_.time - (credible ? std::chrono::round<Nanos>(age) : Nanos{});
    }

private:
    Reading first_;
    Reading latest_;
};

}  // namespace ronic::ethdev
