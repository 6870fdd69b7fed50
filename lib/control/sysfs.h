// The files by which libibverbs and programs find devices, laid out as the kernel does under /sys
// and /dev.
#pragma once

#include <filesystem>
#include <span>

#include "nic/nic.h"

namespace ronic::control {

// The Nth NIC is uverbsN.
void write_sysfs(const std::filesystem::path& root, std::span<nic::Nic* const> nics);

// Removes what write_sysfs() wrote, as far as it can, and leaves `root` itself.
void remove_sysfs(const std::filesystem::path& root);

}  // namespace ronic::control
