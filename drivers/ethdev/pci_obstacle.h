// Says why DPDK has no port for a PCI device, which EAL itself seldom does.
#pragma once

#include <filesystem>
#include <string>

namespace ronic::ethdev {

// The likeliest cause and its cure, from /proc, /sys and /dev under `root`.
std::string pci_obstacle(const std::string& address, const std::filesystem::path& root = "/");

}  // namespace ronic::ethdev
