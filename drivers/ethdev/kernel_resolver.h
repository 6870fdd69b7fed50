// Finds a peer's MAC as the kernel would: by its routes, and then its neighbour table.
#pragma once

#include <memory>

#include "drivers/ethdev/kernel_interface.h"
#include "nic/resolver.h"

namespace ronic::ethdev {

// Where the table has no entry it makes the kernel ask, by ARP or neighbour discovery.
std::shared_ptr<nic::Resolver> kernel_resolver(const KernelInterface& interface);

}  // namespace ronic::ethdev
