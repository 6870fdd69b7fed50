// What the kernel driver of a PCI device means for DPDK. A device that has none has an empty name.
#pragma once

#include <string_view>

namespace ronic::doctor {

inline constexpr std::string_view kVfio = "vfio-pci";

inline bool is_uio_driver(std::string_view driver) {
    return driver == "igb_uio" || driver == "uio_pci_generic";
}

// DPDK's own driver works beside these, so the card stays with them.
inline bool is_connectx_driver(std::string_view driver) {
    return driver == "mlx5_core" || driver == "mlx4_core";
}

// VFIO gives out an IOMMU group only whole. Bridges may stay with the kernel.
inline bool keeps_group_from_vfio(std::string_view driver) {
    return !driver.empty() && driver != kVfio && driver != "pci-stub" && driver != "pcieport";
}

}  // namespace ronic::doctor
