// Stands in for /dev/infiniband/rdma_cm.
#pragma once

#include <span>
#include <string_view>

namespace ronic::verbs {

inline constexpr std::string_view kCmNode = "rdma_cm";

// Returns the program's descriptor. The caller holds the library's lock.
int open_cm_device();

// Whether the bytes are GET_EVENT, the one command that waits.
bool asks_for_cm_event(std::span<const std::byte> command);

// Waits as the descriptor's flags say, without the lock. Returns zero or an errno value. It is a
// cancellation point.
int get_cm_event(int fd, std::span<const std::byte> command);

}  // namespace ronic::verbs
