// The flows that a scenario will open, found by rehearsing its patterns. An lcore cannot make a QP,
// so all of them are connected before the run begins.
#pragma once

#include <set>

#include "config/scenario.h"
#include "workload/pattern.h"

namespace ronic::realtime {

inline constexpr size_t kMostFlows = 131'072;

struct Cast {
    // Throws if there are more than kMostFlows.
    explicit Cast(const config::Scenario& scenario);

    // By group. Those between two hosts are in the order in which they will be opened. A collective
    // that repeats until a time may leave some unused.
    std::vector<std::vector<workload::FlowSpec>> flows;
    std::set<workload::HostId> hosts;  // That any flow starts or ends at.
    Instant first_post = kNever;
};

}  // namespace ronic::realtime
