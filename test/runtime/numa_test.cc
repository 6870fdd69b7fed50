// Where packets go, and what the daemon warns of, on a made-up machine with two nodes.
#include "runtime/numa.h"

#include <gtest/gtest.h>

#include <fstream>

#include "runtime/private_folder.h"

namespace ronic::runtime {
namespace {

constexpr const char* kOnNode1 = "0000:af:00.0";
constexpr const char* kOnNoNode = "0000:00:03.0";

// CPUs 0 and 1 are on node 0, and 2 and 3 on node 1.
class TwoNodes : public testing::Test {
public:
    TwoNodes() {
        for (const char* link : {"cpu0/node0", "cpu1/node0", "cpu2/node1", "cpu3/node1"}) {
            std::filesystem::create_directories(sysfs_.path() / "devices/system/cpu" / link);
        }
        add_device(kOnNode1, 1);
        add_device(kOnNoNode, -1);
    }

    Numa numa(const std::vector<unsigned>& cpus, const std::vector<std::string>& devices) const {
        return {cpus, devices, sysfs_.path()};
    }

private:
    void add_device(const char* name, int node) const {
        const std::filesystem::path folder = sysfs_.path() / "bus/pci/devices" / name;
        std::filesystem::create_directories(folder);
        std::ofstream(folder / "numa_node") << node << '\n';
    }

    PrivateFolder sysfs_;
};

TEST_F(TwoNodes, PacketsAreWithTheDeviceOrElseWithTheFirstCpu) {
    EXPECT_EQ(numa({0}, {kOnNode1}).node_for_packets(), 1U);
    EXPECT_EQ(numa({3, 0}, {}).node_for_packets(), 1U);
    EXPECT_EQ(numa({1}, {kOnNoNode}).node_for_packets(), 0U);
    EXPECT_EQ(numa({}, {}).node_for_packets(), std::nullopt);
    EXPECT_EQ(numa({99}, {"0000:99:00.0"}).node_for_packets(), std::nullopt);
}

TEST_F(TwoNodes, AWarningNamesTheCpusThatAreFarFromADevice) {
    const std::vector<std::string> warnings = numa({0, 2, 1}, {kOnNoNode, kOnNode1}).warnings();
    ASSERT_EQ(warnings.size(), 1U);
    EXPECT_TRUE(
        warnings[0].starts_with("runtime.cpus: 0000:af:00.0 is on NUMA node 1, unlike CPU 0, 1;"))
        << warnings[0];
    EXPECT_TRUE(numa({2, 3}, {kOnNode1}).warnings().empty());
    EXPECT_TRUE(numa({}, {kOnNode1}).warnings().empty());
}

}  // namespace
}  // namespace ronic::runtime
