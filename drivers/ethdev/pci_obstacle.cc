#include "drivers/ethdev/pci_obstacle.h"

#include <fmt/format.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "doctor/pci_drivers.h"

namespace ronic::ethdev {
namespace {

namespace fs = std::filesystem;

// Empty if there is no such link.
std::string name_linked_to(const fs::path& link) {
    std::error_code ignored;
    return fs::read_symlink(link, ignored).filename();
}

std::string group_obstacle(const fs::path& device) {
    std::error_code ignored;
    for (const auto& member : fs::directory_iterator(device / "iommu_group/devices", ignored)) {
        const std::string driver = name_linked_to(member.path() / "driver");
        if (doctor::keeps_group_from_vfio(driver)) {
            return fmt::format(
                "it shares its IOMMU group with {}, which the kernel's {} driver "
                "has; bind that to vfio-pci too",
                member.path().filename().string(), driver);
        }
    }
    return "";
}

std::string vfio_obstacle(const fs::path& device, const fs::path& root) {
    if (std::string shared = group_obstacle(device); !shared.empty()) {
        return shared;
    }
    const fs::path group = root / "dev/vfio" / name_linked_to(device / "iommu_group");
    if (access(group.c_str(), R_OK | W_OK) != 0 && errno == EACCES) {
        return fmt::format("you may not open {0}; run `sudo chown $USER {0}`", group.string());
    }
    const std::string other_user = "another process may be using it";
    rlimit locked{};
    if (geteuid() != 0 && getrlimit(RLIMIT_MEMLOCK, &locked) == 0 &&
        locked.rlim_cur != RLIM_INFINITY) {
        return fmt::format(
            "VFIO locks all of DPDK's memory and `ulimit -l` allows {} KiB, so "
            "raise that; or {}",
            locked.rlim_cur / 1024, other_user);
    }
    return other_user + ", or DPDK may have no driver for it";
}

}  // namespace

std::string pci_obstacle(const std::string& address, const fs::path& root) {
    const fs::path device = root / "sys/bus/pci/devices" / address;
    if (std::error_code ignored; !fs::exists(device, ignored)) {
        return "this machine has no such device; `dpdk-devbind.py --status` lists those it has";
    }
    const std::string driver = name_linked_to(device / "driver");
    if (driver == doctor::kVfio) {
        return vfio_obstacle(device, root);
    }
    if (doctor::is_connectx_driver(driver)) {
        return fmt::format(
            "it rightly stays with {}, but DPDK also needs the module {}_ib, "
            "ibverbs-providers, and root or CAP_NET_RAW and CAP_NET_ADMIN",
            driver, driver.substr(0, driver.find('_')));
    }
    if (doctor::is_uio_driver(driver)) {
        return fmt::format("it is bound to {}, which needs root and hugepages", driver);
    }
    const std::string state =
        driver.empty() ? "it has no driver" : fmt::format("the kernel's {} driver has it", driver);
    const bool has_iommu = !name_linked_to(device / "iommu_group").empty();
    return fmt::format("{}; {}run `sudo dpdk-devbind.py --bind vfio-pci {}`", state,
                       has_iommu ? "" : "turn the IOMMU on (intel_iommu=on), and ", address);
}

}  // namespace ronic::ethdev
