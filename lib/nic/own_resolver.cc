#include "nic/own_resolver.h"

#include <algorithm>
#include <cerrno>

#include "nic/paths.h"
#include "nic/pipeline.h"

namespace ronic::nic {
namespace {

using namespace std::chrono_literals;
using wire::IpAddress;

// The wait for an answer doubles from the first to the longest.
constexpr Nanos kFirstWait = 20us;
constexpr Nanos kLongestWait = 10ms;

constexpr uint8_t kLinkLocalPrefix = 64;

std::vector<InterfaceAddress> with_link_local(const Nic& nic) {
    std::vector<InterfaceAddress> addresses = nic.config().addresses;
    addresses.push_back({nic.gids().front(), kLinkLocalPrefix});
    return addresses;
}

}  // namespace

OwnResolver::OwnResolver(const Nic& nic, dataplane::Executor& executor)
    : nic_(nic),
      executor_(executor),
      routes_(with_link_local(nic), nic.config().gateways),
      host_({nic.config().mac, nic.gids(), vlan_tag(nic.config(), 0)}, nic.pipeline().agents()) {
    nic.pipeline().agents().add(host_);
}

std::optional<IpAddress> OwnResolver::source_for(const IpAddress& destination) const {
    const std::optional<IpAddress> routed = routes_.source_for(destination);
    const bool listed = nic_.config().neighbours.contains(destination);
    return !routed && listed ? routes_.default_source(destination) : routed;
}

std::optional<wire::Mac> OwnResolver::next_hop_mac(const IpAddress& source,
                                                   const IpAddress& destination) {
    const IpAddress hop = routes_.next_hop(destination);
    const auto& listed = nic_.config().neighbours;
    if (const auto found = listed.find(hop); found != listed.end()) {
        return found->second;
    }
    if (nic_.config().derive_neighbours) {
        return hop.embedded_mac().value_or(wire::derived_mac(hop));
    }
    // A neighbour may ignore a question from outside its subnet.
    return ask({routes_.source_for(hop).value_or(source), hop});
}

std::optional<wire::Mac> OwnResolver::ask(const net::NeighbourTable::Question& question) {
    std::optional<wire::Mac> mac;
    std::optional<Instant> end;
    bool over = false;
    const auto look = [&](Instant now) {
        mac = host_.neighbours().find(question.target, now);
        if (!mac && !end) {
            end = host_.neighbours().ask(question, now);
            require(end.has_value(), ENOBUFS, "too many neighbours are being asked for at once");
        }
        over = mac || now >= *end;
    };
    nic_.pipeline().at_agents(look);
    for (Nanos wait = kFirstWait; !over; wait = std::min(2 * wait, kLongestWait)) {
        executor_.run_for(wait);
        nic_.pipeline().at_agents(look);
    }
    return mac;
}

}  // namespace ronic::nic
