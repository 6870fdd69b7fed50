// Finds a PFC deadlock: a cycle of paused queues, each of which waits for the next to drain.
#pragma once

#include <optional>
#include <string>

#include "fabric/network.h"

namespace ronic::fabric {

// Only queues that have sent nothing since `since` count. It names the priority and the ports.
std::optional<std::string> find_deadlock(const Network& network, Instant since);

}  // namespace ronic::fabric
