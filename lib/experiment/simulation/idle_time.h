// How long a message takes when it has the network to itself.
#pragma once

#include <vector>

#include "fabric/topology.h"
#include "nic/config.h"
#include "workload/group.h"

namespace ronic::experiment {

// From the post to the completion, at the line rate and with no controller's notes. `path` runs
// from the host that posts.
Nanos idle_time(const std::vector<fabric::Cable>& path, const nic::Config& nic,
                workload::Operation operation, uint64_t bytes);

}  // namespace ronic::experiment
