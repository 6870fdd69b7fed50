// Keeps a driver from changing the kernel interface that it shares.
#pragma once

#include <functional>

namespace ronic::ethdev {

// Starting a port makes DPDK's af_packet driver set its interface's MAC again and turn promiscuous
// mode off, and fail if it lacks CAP_NET_ADMIN. No public call prevents that. So this runs `action`
// on a thread for which those two requests succeed and do nothing.
void with_interfaces_unchanged(const std::function<void()>& action);

}  // namespace ronic::ethdev
