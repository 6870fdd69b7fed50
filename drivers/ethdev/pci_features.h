// Chooses what to take from a PCI device, from nothing but what it states and what the NIC wants.
// docs/real-nics.md says why each of the other offloads is left.
#pragma once

#include "drivers/ethdev/device.h"
#include "nic/config.h"

struct rte_eth_dev_info;  // NOLINT(readability-identifier-naming)

namespace ronic::ethdev {

struct Capabilities {
    uint16_t queues = 1;  // Each way.
    uint32_t most_mtu = 0;
    // Sets of RTE_ETH_RSS_*, RTE_ETH_RX_OFFLOAD_* and RTE_ETH_TX_OFFLOAD_*.
    uint64_t rss_fields = 0;
    uint64_t rx_offloads = 0;
    uint64_t tx_offloads = 0;
    bool readable_clock = false;
};

Capabilities stated_capabilities(const rte_eth_dev_info& device, bool readable_clock);

// The NIC's MTU must have been fitted to the device.
DeviceSetup choose_setup(const Capabilities& device, const nic::Config& nic);

// For the log: what was taken, and what the NIC wanted in vain.
std::string describe_setup(const DeviceSetup& setup, const nic::Config& nic);

}  // namespace ronic::ethdev
