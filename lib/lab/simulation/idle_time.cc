#include "lab/simulation/idle_time.h"

#include <fmt/core.h>

#include <algorithm>
#include <climits>
#include <cmath>

#include "lab/simulation/host_link.h"
#include "wire/opcode.h"

namespace ronic::lab {
namespace {

// Frames that follow each other closely, by their sizes on the wire.
struct Train {
    uint32_t first = 0;
    uint32_t middle = 0;
    uint64_t middles = 0;
    uint32_t last = 0;  // Zero if the first is alone.
};

// Each link stores and forwards. A frame leaves it when it has come in whole, and the one before
// it has gone. The delays are the same for all, and are added at the end.
double crossing_nanos(const std::vector<fabric::Cable>& cables, const Train& train) {
    double first_done = 0;
    double middles_done = 0;
    double last_done = 0;
    double delay = 0;
    for (const fabric::Cable& cable : cables) {
        const double per_byte = double{CHAR_BIT} * std::nano::den / cable.rate.bits_per_second;
        first_done += train.first * per_byte;
        const double behind_first = first_done + (train.middle * per_byte * train.middles);
        middles_done = train.middles == 0
                           ? first_done
                           : std::max(behind_first, middles_done + (train.middle * per_byte));
        last_done = std::max(last_done, middles_done) + (train.last * per_byte);
        delay += cable.delay.count();
    }
    return last_done + delay;
}

// Between NICs in which nothing takes time.
Nanos time_on_links(const std::vector<fabric::Cable>& path, const nic::Config& nic,
                    load::Operation operation, uint64_t bytes) {
    const size_t common = wire::kEthernetSize + (nic.vlan ? wire::kVlanTagSize : 0) +
                          wire::ipv4::kSize + wire::udp::kSize + wire::kBthSize;
    const auto size_of = [&](size_t header, uint64_t payload) {
        return nic.transport.framing.wire_size(common + header, payload, {});
    };
    const bool reads = operation == load::Operation::kRead;
    const size_t last_header = reads ? wire::kAethSize : 0;
    const size_t first_header =
        operation == load::Operation::kWrite ? wire::kRethSize : last_header;

    const uint64_t packets = divide_up<uint64_t>(bytes, nic.mtu);
    Train data{size_of(first_header, std::min<uint64_t>(bytes, nic.mtu)), size_of(0, nic.mtu)};
    if (packets > 1) {
        data.middles = packets - 2;
        data.last = size_of(last_header, bytes - ((packets - 1) * nic.mtu));
    }
    const Train other{size_of(reads ? wire::kRethSize : wire::kAethSize, 0)};
    const std::vector<fabric::Cable> back(path.rbegin(), path.rend());
    return Nanos(std::llround(crossing_nanos(path, reads ? other : data) +
                              crossing_nanos(back, reads ? data : other)));
}

bool takes_no_time(const nic::Config& nic) {
    return nic.cache.ideal() && nic.cache.host == cache::HostCosts{};
}

bool take_the_same_times(const nic::Config& one, const nic::Config& other) {
    const auto parts_of = [](const nic::Config& nic) {
        return std::tie(nic.cache, nic.scheduler.credits, nic.scheduler.quantum_bytes,
                        nic.scheduler.quantum_packets, nic.mtu, nic.vlan);
    };
    return parts_of(one) == parts_of(other);
}

std::vector<size_t> kinds_of(const std::vector<nic::Config>& nics) {
    std::vector<size_t> firsts;
    std::vector<size_t> kinds;
    for (size_t host = 0; host < nics.size(); ++host) {
        const auto same = std::ranges::find_if(
            firsts, [&](size_t first) { return take_the_same_times(nics[first], nics[host]); });
        kinds.push_back(same != firsts.end() ? *same : firsts.emplace_back(host));
    }
    return kinds;
}

}  // namespace

IdleTimes::IdleTimes(const Scenario& scenario)
    : scenario_(scenario), routes_(scenario.network.topology), kinds_(kinds_of(scenario.nics)) {}

IdleRoute& IdleTimes::route(load::HostId sender, load::HostId receiver, load::Operation operation) {
    if (takes_host_link(scenario_.network.topology, sender, receiver)) {
        return route_within_host(operation);
    }
    sender = entry_nic(scenario_.network.topology, sender, receiver);
    std::vector<fabric::Cable> path = routes_.quickest_path(sender, receiver);
    if (path.empty()) {
        const fabric::Topology& topology = scenario_.network.topology;
        const bool lacks_link = topology.has_planes && topology.share_host(sender, receiver);
        throw std::runtime_error(fmt::format(
            "no path leads from {} to {}{}", topology.names[sender], topology.names[receiver],
            lacks_link ? ", which are on different planes; hosts.link would join them" : ""));
    }
    Cables cables;
    for (const fabric::Cable& cable : path) {
        cables.emplace_back(cable.rate.bits_per_second, cable.delay);
    }
    const Key key{std::move(cables), kinds_[sender], kinds_[receiver], operation};
    IdleRoute first{std::move(path), &scenario_.nics[sender], &scenario_.nics[receiver], operation};
    return known_.try_emplace(key, std::move(first)).first->second;
}

IdleRoute& IdleTimes::route_within_host(load::Operation operation) {
    if (!link_nic_) {
        link_nic_ = host_link_nic(scenario_, 0);
    }
    const fabric::Cable& cable = *scenario_.network.topology.host_link;
    const IdleRoute first{{cable, cable}, &*link_nic_, &*link_nic_, operation};
    return within_host_.try_emplace(operation, first).first->second;
}

Nanos IdleTimes::of(IdleRoute& route, const MessageRecord& message) {
    if (takes_no_time(*route.sender) && takes_no_time(*route.receiver)) {
        return time_on_links(route.path, *route.sender, route.operation, message.bytes);
    }
    if (!message.time) {
        return Nanos::zero();
    }
    Nanos& time = route.timed[{message.bytes, message.first_use}];
    if (time == Nanos::zero()) {
        time = pair_for(route).time_of(message.bytes, message.first_use);
    }
    return time;
}

IdlePair& IdleTimes::pair_for(const IdleRoute& route) {
    constexpr size_t kMostPairs = 64;
    if (pairs_.size() == kMostPairs && !pairs_.contains(&route)) {
        pairs_.clear();
    }
    const auto place = pairs_.try_emplace(&route, scenario_.network, route.path, *route.sender,
                                          *route.receiver, route.operation);
    return place.first->second;
}

}  // namespace ronic::lab
