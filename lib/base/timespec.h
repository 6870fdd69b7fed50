// Between our durations and the kernel's. Neither direction checks its argument.
#pragma once

#include <ctime>

#include "base/units.h"

namespace ronic {

constexpr timespec to_timespec(Nanos time) {
    return {time.count() / std::nano::den, time.count() % std::nano::den};
}

constexpr Nanos from_timespec(const timespec& time) {
    return std::chrono::seconds(time.tv_sec) + Nanos(time.tv_nsec);
}

}  // namespace ronic
