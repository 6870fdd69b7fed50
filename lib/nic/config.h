// One NIC's identity, and the settings of its stages.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "cache/config.h"
#include "sched/config.h"
#include "transport/config.h"
#include "wire/address.h"
#include "wire/layout.h"

namespace ronic::nic {

struct InterfaceAddress {
    wire::IpAddress address;
    uint8_t prefix_length = 0;  // Of the address's own family.
};

struct Config {
    std::string name;
    wire::Mac mac;
    // The first has GID indices 1 and 3. A link-local one has 0 and 2, and is formed from the MAC
    // if none is listed. The rest follow, as far as the GID table reaches.
    std::vector<InterfaceAddress> addresses;
    // Peers whose MACs are given instead of looked up.
    std::map<wire::IpAddress, wire::Mac> neighbours;
    // The kernel interface whose addresses the NIC shares, if there is one.
    std::string interface;

    uint32_t mtu = 4096;  // The active RoCE MTU.
    uint16_t udp_port = wire::kRoceUdpPort;
    BitRate link_rate;  // What tx paces the link to.

    // The vendor id is the OUI of our locally administered MACs. Some programs, perftest among
    // them, turn features on only for part ids that they know.
    uint32_t vendor_id = 0x025200;
    uint32_t part_id = 1;

    bool direct_memory = true;
    uint64_t seed = 1;

    sched::Config scheduler;
    cache::Config cache;
    transport::Config transport;
};

}  // namespace ronic::nic
