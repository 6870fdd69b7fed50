// Global priorities: the rule by which a message's size gives it its priority, on every host alike.
#pragma once

#include <algorithm>
#include <vector>

#include "sched/messages.h"

namespace ronic::sched {

struct SizeRule {
    enum class Measure : uint8_t { kOff, kRemaining, kWhole };

    Measure measure = Measure::kOff;
    // Ascending, and fewer than there are priorities. Each is the most bytes of its level.
    std::vector<uint32_t> thresholds = {4'000, 16'000, 64'000, 256'000, 1'000'000, 4'000'000};
    // Whether the arbiter goes by it, and whether packets carry it to the switches.
    bool in_host = true;
    bool on_wire = true;

    bool ranks() const { return measure != Measure::kOff && in_host; }
    bool marks() const { return measure != Measure::kOff && on_wire; }

    // What is past every threshold has priority 0.
    uint8_t priority_of(const Head& head) const {
        const uint32_t bytes = measure == Measure::kWhole ? head.whole_bytes : head.bytes;
        return thresholds.end() - std::ranges::lower_bound(thresholds, bytes);
    }
};

}  // namespace ronic::sched
