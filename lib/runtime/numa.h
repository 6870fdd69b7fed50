// Which NUMA node the CPUs and PCI devices are on, as sysfs tells it.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace ronic::runtime {

class Numa {
public:
    // The CPUs that lcores are pinned to, and the devices that they drive. Either may be empty.
    Numa(const std::vector<unsigned>& cpus, const std::vector<std::string>& pci_devices,
         const std::filesystem::path& sysfs = "/sys");

    // Where packet buffers belong: with the first device, or else the first CPU, that has a node.
    std::optional<unsigned> node_for_packets() const;

    // A line for each device that some of the CPUs are far from.
    std::vector<std::string> warnings() const;

private:
    struct Placed {
        std::string name;
        unsigned node = 0;
    };

    // Those whose node is not known are left out.
    std::vector<Placed> cpus_;
    std::vector<Placed> devices_;
};

}  // namespace ronic::runtime
