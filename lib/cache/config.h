// The QPC cache's settings.
#pragma once

#include "base/units.h"

namespace ronic::cache {

inline constexpr uint32_t kMaxEntries = 1U << 20;
inline constexpr uint32_t kMaxWays = 64;

struct Config {
    uint32_t entries = 1024;  // A multiple of `ways`, at most kMaxEntries.
    uint32_t ways = 8;        // From 1 to kMaxWays.
    Nanos miss_latency{0};    // How long a miss holds its work back. Misses overlap.
};

}  // namespace ronic::cache
