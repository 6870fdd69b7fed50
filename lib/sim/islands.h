// Runs a network's nodes one after another, each for a short step of time.
//
// Nothing that a node does in a step can reach another within it, since no link is shorter than the
// step. So the order changes no outcome, and each node's state stays in the processor's cache for
// all of its events in the step.
#pragma once

#include <deque>

#include "sim/executor.h"

namespace ronic::sim {

class Islands {
public:
    // Steps end at multiples of `step`, which is at most the shortest delay between two islands.
    Islands(size_t count, Nanos step) : islands_(count), step_(step) {}

    Executor& island(size_t index) { return islands_[index]; }
    // For stages that reach into several islands. They run between steps, and a deadline of theirs
    // ends a step early.
    Executor& common() { return common_; }

    Instant now() const { return common_.now(); }
    Instant end_of_step(Instant time) const {
        return Instant(Nanos(round_up(time.time_since_epoch().count(), step_.count())));
    }

    // Runs the next step in which anything happens, but not past `limit`.
    void step(Instant limit);

private:
    std::deque<Executor> islands_;
    Executor common_;
    Nanos step_;
};

}  // namespace ronic::sim
