// What the switches and the NICs counted over a whole run, warm-up included.
#pragma once

#include "base/counters.h"
#include "experiment/model.h"
#include "fabric/network.h"

namespace ronic::experiment {

// Its pauses, and its drops by their causes.
CounterValues counters_of(const fabric::Network& network);

// Adds metrics to the group `all`, and a warning if anything was dropped. `nics` is the sum of
// their counters. `network` is empty where it is not ronic's, and `pauses` is then left out.
void add_totals(const CounterValues& nics, const CounterValues& network, Outcome& outcome);

// Each cache's misses over its accesses, between two sums of the NICs' counters.
void add_miss_shares(const CounterValues& before, const CounterValues& after, Outcome& outcome);

}  // namespace ronic::experiment
