// A store-and-forward switch with one buffer for all its ports. It goes by the destination MAC.
#pragma once

#include "fabric/host_table.h"
#include "fabric/switch_port.h"

namespace ronic::fabric {

class Switch {
public:
    // All of it must outlive the switch.
    struct Surroundings {
        const Config& config;
        const Routes& routes;
        const HostTable& hosts;
        dataplane::PacketPool& pool;
        BitRate host_rate;
    };

    Switch(NodeId node, const Surroundings& surroundings, uint64_t seed);
    Switch(const Switch&) = delete;
    Switch& operator=(const Switch&) = delete;

    NodeId node() const { return node_; }
    SwitchPort& port(PortId id) const { return *ports_[id]; }
    const std::vector<std::unique_ptr<SwitchPort>>& ports() const { return ports_; }

    // For its ports.
    dataplane::PacketPool& pool() const { return surroundings_.pool; }
    SharedBuffer& buffer() { return buffer_; }
    PrioritySet lossless() const { return lossless_; }
    const wire::DscpTable& by_dscp() const { return surroundings_.config.by_dscp; }
    wire::Mac mac_of(PortId id) const;
    bool floods(PortId id) const { return surroundings_.routes.floods(node_, id); }
    // Null unless the frame is for one host, and that can be reached.
    SwitchPort* route(const Queued& frame);

private:
    NodeId node_;
    Surroundings surroundings_;
    PrioritySet lossless_;
    SharedBuffer buffer_;
    std::unique_ptr<Router> router_;
    std::vector<std::unique_ptr<SwitchPort>> ports_;
};

}  // namespace ronic::fabric
