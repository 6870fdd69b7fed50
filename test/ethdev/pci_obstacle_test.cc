#include "drivers/ethdev/pci_obstacle.h"

#include <gmock/gmock.h>

#include <fstream>

#include "runtime/private_folder.h"

namespace ronic::ethdev {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

constexpr const char* kCard = "0000:3b:00.0";
constexpr const char* kSibling = "0000:3b:00.1";

// A /sys of its own, in which the devices that have an IOMMU group have the same one.
class Host {
public:
    Host() {
        create_directories(root_.path() / "proc/self");
        std::ofstream(root_.path() / "proc/self/status") << "CapEff:\t0\n";
    }

    void limit_locked_memory(size_t bytes) const {
        std::ofstream(root_.path() / "proc/self/limits") << "Max locked memory " << bytes << '\n';
    }

    void add(const std::string& address, const std::string& driver, bool iommu = true) const {
        const auto device = root_.path() / "sys/bus/pci/devices" / address;
        const auto group = root_.path() / "sys/kernel/iommu_groups/7";
        create_directories(device);
        if (!driver.empty()) {
            std::filesystem::create_symlink("../../drivers/" + driver, device / "driver");
        }
        if (iommu) {
            create_directories(group / "devices");
            create_symlink(group, device / "iommu_group");
            create_symlink(device, group / "devices" / address);
        }
    }

    std::string obstacle() const { return pci_obstacle(kCard, root_.path()); }

private:
    runtime::PrivateFolder root_;
};

std::string obstacle_with(const std::string& driver, bool iommu = true) {
    const Host host;
    host.add(kCard, driver, iommu);
    return host.obstacle();
}

TEST(PciObstacle, IsThatThereIsNoSuchDevice) {
    EXPECT_THAT(Host().obstacle(), HasSubstr("no such device"));
}

TEST(PciObstacle, IsTheKernelsDriverAndBeforeThatAMissingIommu) {
    EXPECT_THAT(obstacle_with("ice"),
                AllOf(HasSubstr("kernel's ice driver"), HasSubstr("--bind vfio-pci 0000:3b:00.0"),
                      Not(HasSubstr("IOMMU"))));
    EXPECT_THAT(obstacle_with("", false), HasSubstr("no driver; turn the IOMMU on"));
}

TEST(PciObstacle, IsNeverThatMlx5StaysWithTheKernel) {
    EXPECT_THAT(obstacle_with("mlx5_core"), AllOf(HasSubstr("mlx5_ib"), Not(HasSubstr("--bind"))));
}

TEST(PciObstacle, IsAnotherDeviceOfItsGroupButNotABridge) {
    const Host host;
    host.add(kCard, "vfio-pci");
    host.add("0000:3a:00.0", "pcieport");
    EXPECT_THAT(host.obstacle(), HasSubstr("another process"));
    host.add(kSibling, "i40e");
    EXPECT_THAT(host.obstacle(), AllOf(HasSubstr(kSibling), HasSubstr("i40e")));
}

TEST(PciObstacle, MayBeTheLimitOnLockedMemory) {
    const Host host;
    host.add(kCard, "vfio-pci");
    host.limit_locked_memory(65536);
    EXPECT_THAT(host.obstacle(), HasSubstr("`ulimit -l` allows 64 KiB"));
}

}  // namespace
}  // namespace ronic::ethdev
