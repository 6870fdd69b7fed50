#include "drivers/kernel/ethtool.h"

#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <sys/ioctl.h>

#include <array>
#include <cstring>

#include "base/descriptor.h"

namespace ronic::kernel {
namespace {

// The kernel has about 64, and writes them all whatever room it is told of.
constexpr size_t kMostFeatures = 1024;
constexpr size_t kFeaturesPerBlock = 32;

// These are ethtool_gstrings and ethtool_gfeatures, with room for what follows each.
struct Names {
    uint32_t command = ETHTOOL_GSTRINGS;
    uint32_t set = ETH_SS_FEATURES;
    uint32_t count = 0;
    std::array<std::array<char, ETH_GSTRING_LEN>, kMostFeatures> names{};
};

struct States {
    uint32_t command = ETHTOOL_GFEATURES;
    uint32_t count = kMostFeatures / kFeaturesPerBlock;
    std::array<ethtool_get_features_block, kMostFeatures / kFeaturesPerBlock> blocks{};
};

bool ask_ethtool(const std::string& interface, void* question) {
    const Descriptor any_socket(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));
    ifreq request{};
    interface.copy(request.ifr_name, sizeof request.ifr_name - 1);
    request.ifr_data = static_cast<char*>(question);
    return ioctl(any_socket.get(), SIOCETHTOOL, &request) == 0;
}

}  // namespace

std::map<std::string, Feature> features_of(const std::string& interface) {
    Names names;
    States states;
    std::map<std::string, Feature> features;
    if (!ask_ethtool(interface, &names) || !ask_ethtool(interface, &states)) {
        return features;
    }
    for (size_t index = 0; index < names.count; ++index) {
        const ethtool_get_features_block& block = states.blocks.at(index / kFeaturesPerBlock);
        const uint32_t bit = 1U << (index % kFeaturesPerBlock);
        const char* name = names.names.at(index).data();
        features[{name, strnlen(name, ETH_GSTRING_LEN)}] = {(block.active & bit) != 0,
                                                            (block.available & bit) != 0};
    }
    return features;
}

std::string driver_of(const std::string& interface) {
    ethtool_drvinfo about{.cmd = ETHTOOL_GDRVINFO};
    return ask_ethtool(interface, &about) ? about.driver : "";
}

BitRate speed_of(const std::string& interface) {
    // These claim 10 Gb/s, and carry whatever the CPU can.
    if (const std::string driver = driver_of(interface); driver == "veth" || driver == "tun") {
        return {};
    }
    ethtool_cmd settings{.cmd = ETHTOOL_GSET};
    const bool known = ask_ethtool(interface, &settings) &&
                       ethtool_cmd_speed(&settings) != static_cast<uint32_t>(SPEED_UNKNOWN);
    return {known ? uint64_t{ethtool_cmd_speed(&settings)} * std::mega::num : 0};
}

}  // namespace ronic::kernel
