// The seed of a group's pattern.
#pragma once

#include <string>

#include "base/random.h"

namespace ronic::workload {

// A group's traffic does not change when others are added or taken away.
inline uint64_t seed_for(const std::string& group, uint64_t seed) {
    for (const char letter : group) {
        seed = Random(seed).next() + static_cast<unsigned char>(letter);
    }
    return Random(seed).next();
}

}  // namespace ronic::workload
