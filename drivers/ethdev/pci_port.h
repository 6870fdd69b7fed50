// A port on a PCI device that DPDK drives. It has never been run on hardware.
#pragma once

#include "config/settings.h"
#include "dataplane/port.h"
#include "drivers/ethdev/mbuf_pool.h"

namespace ronic::ethdev {

// EAL must have probed the device.
std::unique_ptr<dataplane::Port> make_pci_port(const config::PciPort& config,
                                               const nic::Config& nic, const MbufPool& pool);

// The NIC's MTU, lowered to what the device carries. Throws std::runtime_error if it cannot be.
uint32_t fit_mtu_to_device(const config::NicSettings& settings, const config::PciPort& config);

}  // namespace ronic::ethdev
