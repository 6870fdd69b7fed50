#include "fabric/switch.h"

namespace ronic::fabric {
namespace {

std::vector<Cable> cables_of(const Routes& routes, NodeId node) {
    std::vector<Cable> cables(routes.port_count(node));
    for (size_t port = 0; port < cables.size(); ++port) {
        cables[port] = routes.link_at(node, port).cable;
    }
    return cables;
}

}  // namespace

Switch::Switch(NodeId node, const Surroundings& surroundings, uint64_t seed)
    : node_(node),
      surroundings_(surroundings),
      lossless_(surroundings.config.switches.lossless()),
      buffer_(surroundings.config.switches.buffer,
              shared_bytes(surroundings.config, node, cables_of(surroundings.routes, node))) {
    const Config& config = surroundings.config;
    Random seeds(seed);
    const uint64_t router_seed = seeds.next();
    router_ =
        config.own_router ? config.own_router(node) : make_router(config.switches, router_seed);
    for (const Cable& cable : cables_of(surroundings.routes, node)) {
        const uint64_t extra =
            config.real_time ? real_time_allowance(cable, config.longest_frame) : 0;
        const PortSetup setup{config.switches, cable, surroundings.host_rate, config.longest_frame,
                              seeds.next()};
        ports_.push_back(std::make_unique<SwitchPort>(*this, ports_.size(), setup,
                                                      headroom_of(config, cable) + extra));
    }
}

// Locally administered, and unlike any host's.
wire::Mac Switch::mac_of(PortId id) const {
    return {{0x02, 0x53, static_cast<uint8_t>(node_ >> 8), static_cast<uint8_t>(node_),
             static_cast<uint8_t>(id >> 8), static_cast<uint8_t>(id)}};
}

SwitchPort* Switch::route(const Queued& frame) {
    const std::optional<NodeId> host = frame.packet.size >= wire::kEthernetSize
                                           ? surroundings_.hosts.find(frame.packet.data)
                                           : std::nullopt;
    if (!host) {
        return nullptr;
    }
    const std::span<const PortId> choices = surroundings_.routes.ports_toward(node_, *host);
    if (choices.size() > 1) {
        return &port(router_->choose({frame.packet.data, frame.ip_offset}, choices, frame.since));
    }
    return choices.empty() ? nullptr : &port(choices.front());
}

}  // namespace ronic::fabric
