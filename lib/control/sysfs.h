// The files by which libibverbs and programs find devices, laid out as the kernel does under /sys.
#pragma once

#include <filesystem>
#include <span>

#include "nic/nic.h"

namespace ronic::control {

// Writes `root`/class. The Nth NIC is uverbsN.
void write_sysfs(const std::filesystem::path& root, std::span<nic::Nic* const> nics);

}  // namespace ronic::control
