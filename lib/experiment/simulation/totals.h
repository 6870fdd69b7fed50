// What the switches and the NICs counted over a whole run, warm-up included.
#pragma once

#include "experiment/model.h"
#include "experiment/simulation/host.h"
#include "fabric/network.h"

namespace ronic::experiment {

// Adds metrics to the group `all`, and a warning if anything was dropped.
void add_totals(const fabric::Network& network, const std::deque<Host>& hosts, Outcome& outcome);

CounterValues sum_of_nics(const std::deque<Host>& hosts);
// Each cache's misses over its accesses, between two of those sums.
void add_miss_shares(const CounterValues& before, const CounterValues& after, Outcome& outcome);

}  // namespace ronic::experiment
