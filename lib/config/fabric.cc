#include "config/fabric.h"

#include <fmt/format.h>

#include "base/random.h"
#include "config/parameters.h"
#include "config/parsers.h"
#include "config/plugins.h"
#include "fabric/policies.h"
#include "wire/frame_writer.h"

namespace ronic::config {
namespace {

using namespace std::chrono_literals;

// A list of priorities.
struct Priorities {
    PrioritySet operator()(const Value& value) const {
        PrioritySet set = 0;
        for (const Value& item : value.items()) {
            set |= priority_bit(Integer{0, kPriorities - 1}(item));
        }
        return set;
    }

    static Written written(PrioritySet set) {
        std::vector<unsigned> priorities;
        for (unsigned priority = 0; priority < kPriorities; ++priority) {
            if ((set & priority_bit(priority)) != 0) {
                priorities.push_back(priority);
            }
        }
        return fmt::format("[{}]", fmt::join(priorities, ", "));
    }
};

void read_buffer(Section& section, fabric::BufferConfig& config) {
    section.read("total_kb", config.total_bytes, Kilobytes{});
    section.read("reserve_kb", config.reserve_bytes, Kilobytes{});
    section.read("headroom_kb", config.headroom_bytes, Kilobytes{});
    section.read("resume_kb", config.resume_bytes, Kilobytes{});
    section.read("alpha", config.alpha, Number{0.0001, 1000});
    section.read("lossy_alpha", config.lossy_alpha, Number{0.0001, 1000});
    section.read("limit_kb", config.limit_bytes, Kilobytes{});
}

void read_ecn(Section& section, fabric::EcnConfig& config) {
    section.read("kmin_kb", config.kmin_bytes, Kilobytes{});
    section.read("kmax_kb", config.kmax_bytes, Kilobytes{});
    section.read("pmax", config.pmax, probability);
    section.read("at_gbps", config.at_rate, gigabits_per_second);
    if (config.kmin_bytes && config.kmax_bytes && *config.kmax_bytes < *config.kmin_bytes) {
        section.find("kmax_kb")->mismatch("at least kmin_kb");
    }
}

// The last byte runs from 1 to 250, so that no address looks like a subnet's or a broadcast.
constexpr uint32_t kFirstHostAddress = 0x7f4d0001;
constexpr uint32_t kHostsInABlock = 250;

wire::IpAddress host_address(fabric::NodeId host) {
    return wire::IpAddress::v4(kFirstHostAddress + ((host / kHostsInABlock) << 8) +
                               (host % kHostsInABlock));
}

uint32_t longest_frame_of(const nic::Config& nic) {
    const std::array<std::byte, cc::kMaxNoteBytes> longest_note{};
    return nic.transport.framing.wire_size(wire::kMaxFrameOverhead - wire::kIcrcSize, nic.mtu,
                                           {.note = longest_note});
}

}  // namespace

void read_switch(Section& section, fabric::SwitchConfig& config) {
    section.read("routing", config.routing, PartName{fabric::routing_names});
    section.read("marking", config.marking, PartName{fabric::marking_names});
    if (const std::optional<Value> buffer = section.find("buffer");
        buffer && buffer->node().find("limit_kb") != nullptr) {
        config.admission = "static";
    }
    section.read("admission", config.admission, PartName{fabric::admission_names});
    section.read("pfc", config.pfc, boolean);
    section.read("pfc_priorities", config.pfc_priorities, Priorities{});
    section.read("strict_priorities", config.strict_priorities, Priorities{});
    section.read("guard_kb", config.guard_bytes, Kilobytes{});
    section.read("flowlet_gap_us", config.flowlet_gap, Duration{1us, 1s});
    section.read("tcd_epsilon", config.tcd_epsilon, Number{0.0001, 1});
    section.nested("buffer", config.buffer, read_buffer);
    section.nested("ecn", config.ecn, read_ecn);
    load_plugins_with_keys_in(section, {"buffer", "ecn"});
    for (const auto& [policy, keys] : fabric::policy_parameters()) {
        read_policy_keys(section, policy, keys, config);
    }
}

void set_host_defaults(const fabric::Config& network, uint32_t mtu, nic::Config& common) {
    common.mtu = mtu;
    common.switched = true;
    common.derive_neighbours = !network.real_time;
    common.pfc.enabled = network.switches.pfc;

    cc::Config& congestion = common.transport.congestion;
    congestion.ecn = true;
    congestion.base_rtt = {};
    const fabric::Routes routes(network.topology);
    for (const std::vector<fabric::Cable>& path : distinct_paths(network.topology, routes)) {
        congestion.base_rtt = std::max(congestion.base_rtt, round_trip(path, mtu));
    }
}

std::vector<nic::Config> make_host_nics(const fabric::Config& network, const nic::Config& common) {
    constexpr uint8_t kLoopbackPrefix = 8;
    std::vector<nic::Config> nics(network.topology.hosts, common);
    Random seeds(common.seed);
    for (fabric::NodeId host = 0; host < nics.size(); ++host) {
        nics[host].name = fmt::format("ronic{}", host);
        nics[host].addresses = {{host_address(host), kLoopbackPrefix}};
        nics[host].mac = wire::derived_mac(host_address(host));
        nics[host].seed = seeds.next();
    }
    return nics;
}

fabric::NodeId host_with_address(uint32_t ipv4) {
    const uint32_t offset = ipv4 - kFirstHostAddress;
    return ((offset >> 8) * kHostsInABlock) + (offset & UINT8_MAX);
}

void join_hosts(fabric::Config& network, const std::vector<nic::Config*>& nics) {
    network.by_dscp = nics.front()->priorities.by_dscp;
    for (const nic::Config* nic : nics) {
        network.macs.push_back(nic->mac);
        network.longest_frame = std::max(network.longest_frame, longest_frame_of(*nic));
    }
    for (const fabric::Link& link : network.topology.links) {
        const uint64_t needed =
            headroom_needed(link.cable, network.longest_frame) +
            (network.real_time ? real_time_allowance(link.cable, network.longest_frame) : 0);
        for (const fabric::NodeId node : {link.a, link.b}) {
            if (network.topology.is_host(node)) {
                nics[node]->link_rate = link.cable.rate;
                nics[node]->pfc.headroom_bytes = std::max(nics[node]->pfc.headroom_bytes, needed);
            }
        }
    }
    fabric::check(network);
}

}  // namespace ronic::config
