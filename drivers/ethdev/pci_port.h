// A port on the queues of a PCI device that DPDK drives.
#pragma once

#include "dataplane/port.h"
#include "drivers/ethdev/pci_device.h"

namespace ronic::ethdev {

std::unique_ptr<dataplane::Port> make_pci_port(const std::shared_ptr<const PciDevice>& device);

}  // namespace ronic::ethdev
