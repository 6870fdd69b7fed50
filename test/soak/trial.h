// One seed of the soak: traffic under faults, then the healing, then the work that must succeed.
#pragma once

#include <cstdint>

#include "base/log.h"

namespace ronic::soak {

struct Totals {
    uint64_t flows = 0;
    uint64_t survivors = 0;   // The flows that were still whole when the network healed.
    uint64_t operations = 0;  // Those of the flows that succeeded.
    uint64_t frames = 0;
    uint64_t faults = 0;  // Frames that were lost, corrupted, duplicated or reordered.
};

// Adds to `totals`, or throws. `log` gets the seed's keys, its phases, and what the NICs log.
void run_trial(uint64_t seed, const Log& log, Totals& totals);

}  // namespace ronic::soak
