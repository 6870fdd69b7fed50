#include "runtime/numa.h"

#include <fmt/format.h>

#include <cstdio>
#include <fstream>

namespace ronic::runtime {
namespace {

// A CPU's folder has a link named after its node.
std::optional<unsigned> node_of_cpu(const std::filesystem::path& folder) {
    std::error_code missing;
    for (const auto& entry : std::filesystem::directory_iterator(folder, missing)) {
        unsigned node = 0;
        if (std::sscanf(entry.path().filename().c_str(), "node%u", &node) == 1) {
            return node;
        }
    }
    return std::nullopt;
}

// The file says -1 if the firmware has not said.
std::optional<unsigned> node_of_device(const std::filesystem::path& folder) {
    int node = 0;
    std::ifstream file(folder / "numa_node");
    return file >> node && node >= 0 ? std::optional<unsigned>(node) : std::nullopt;
}

}  // namespace

Numa::Numa(const std::vector<unsigned>& cpus, const std::vector<std::string>& pci_devices,
           const std::filesystem::path& sysfs) {
    for (const unsigned cpu : cpus) {
        const std::string name = std::to_string(cpu);
        if (const auto node = node_of_cpu(sysfs / "devices/system/cpu" / ("cpu" + name))) {
            cpus_.push_back({name, *node});
        }
    }
    for (const std::string& device : pci_devices) {
        if (const auto node = node_of_device(sysfs / "bus/pci/devices" / device)) {
            devices_.push_back({device, *node});
        }
    }
}

std::optional<unsigned> Numa::node_for_packets() const {
    const std::vector<Placed>& deciding = devices_.empty() ? cpus_ : devices_;
    return deciding.empty() ? std::nullopt : std::optional(deciding.front().node);
}

std::vector<std::string> Numa::warnings() const {
    std::vector<std::string> lines;
    for (const Placed& device : devices_) {
        std::vector<std::string> far;
        for (const Placed& cpu : cpus_) {
            if (cpu.node != device.node) {
                far.push_back(cpu.name);
            }
        }
        if (!far.empty()) {
            lines.push_back(fmt::format(
                "runtime.cpus: {0} is on NUMA node {1}, unlike CPU {2}; that costs speed, and "
                "/sys/devices/system/node/node{1}/cpulist has the CPUs near it",
                device.name, device.node, fmt::to_string(fmt::join(far, ", "))));
        }
    }
    return lines;
}

}  // namespace ronic::runtime
