// Stands in for /dev/infiniband/rdma_cm.
#pragma once

#include <span>
#include <string_view>

namespace ronic::verbs {

inline constexpr std::string_view kCmNode = "rdma_cm";

// Returns the program's descriptor. The caller holds the library's lock.
int open_cm_device();

// For a command that has failed with EAGAIN: waits as the descriptor's flags say, without the lock,
// and tries again. Returns zero or an errno value. It is a cancellation point.
int write_when_ready(int fd, std::span<const std::byte> command);

}  // namespace ronic::verbs
