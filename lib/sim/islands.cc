#include "sim/islands.h"

namespace ronic::sim {

void Islands::step(Instant limit) {
    common_.run_to(now());
    Instant first = Deadlines::kLatest;
    for (const Executor& island : islands_) {
        first = std::min(first, island.next_event());
    }
    const Instant end =
        std::min({end_of_step(std::max(first, now() + Nanos(1))), common_.next_event(), limit});
    for (Executor& island : islands_) {
        island.run_to(end);
    }
    common_.skip_to(end);
    common_.run_to(end);
}

}  // namespace ronic::sim
