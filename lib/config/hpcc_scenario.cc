#include "config/hpcc_scenario.h"

#include <fmt/format.h>

#include <algorithm>
#include <climits>
#include <cmath>
#include <utility>

#include "cc/controllers.h"
#include "config/fabric.h"
#include "config/hpcc_routing.h"
#include "config/parsers.h"
#include "config/workload.h"
#include "fabric/routes.h"

namespace ronic::config {
namespace {

using namespace std::chrono_literals;

using HpccKeys = hpcc::Settings;

// There, queue 0 goes before the others, which take turns, and is never paused.
constexpr uint8_t kUrgentQueue = 0;
constexpr uint16_t kTimestampBytes = 8;
constexpr uint32_t kLargestPayload = 16'384;
constexpr double kLongestSeconds = 1e5;

[[noreturn]] void refuse_key(const HpccKeys& keys, const std::string& key, std::string_view why) {
    throw Error(keys.origin(key), key, why);
}

std::string named_file(const HpccKeys& keys, const std::string& key, Files& files) {
    return files.read.emplace_back(keys.path(key)).string();
}

// The defaults are that simulator's, where it has one.
class ControllerKeys {
public:
    ControllerKeys(const HpccKeys& keys, cc::Config& config) : keys_(keys), config_(config) {}

    void read() {
        const std::map<uint64_t, std::string> modes = {
            {0, "none"}, {1, "dcqcn"}, {3, "hpcc"}, {7, "timely"}, {8, "dctcp"}};
        const auto mode = modes.find(keys_.whole("CC_MODE", 1, 0, UINT32_MAX));
        if (mode == modes.end()) {
            refuse_key(keys_, "CC_MODE",
                       "expected 1 (DCQCN), 3 (HPCC), 7 (TIMELY), 8 (DCTCP) or 0 (none)");
        }
        config_.controller = mode->second;
        read_dcqcn();
        number("dctcp", "g", "EWMA_GAIN", 1.0 / 16);
        rate("dctcp", "additive_mbps", "DCTCP_RATE_AI", 1000);
        rate("timely", "additive_mbps", "RATE_AI", 5);
        rate("timely", "hyper_mbps", "RATE_HAI", 50);
        rate("hpcc", "additive_mbps", "RATE_AI", 5);
        number("hpcc", "target_utilization", "U_TARGET", 0.95);
        number("hpcc", "max_stage", "MI_THRESH", 5);
        set("hpcc", "fast_react", keys_.flag("FAST_REACT", true) ? 1 : 0);
        for (const char* controller : {"dcqcn", "dctcp", "timely", "hpcc"}) {
            rate(controller, "min_rate_mbps", "MIN_RATE", 100);
        }
    }

private:
    void read_dcqcn() {
        config_.tunings["dcqcn"].preset = "hpcc";
        set("dcqcn", "notify_in_acks", 1);
        set("dcqcn", "clamp_target", keys_.flag("CLAMP_TARGET_RATE", false) ? 1 : 0);
        number("dcqcn", "g", "EWMA_GAIN", 1.0 / 16);
        number("dcqcn", "alpha_interval_us", "ALPHA_RESUME_INTERVAL", 55);
        number("dcqcn", "decrease_interval_us", "RATE_DECREASE_INTERVAL", 4);
        number("dcqcn", "increase_interval_us", "RP_TIMER", 1500);
        number("dcqcn", "fast_recovery_steps", "FAST_RECOVERY_TIMES", 5);
        rate("dcqcn", "additive_mbps", "RATE_AI", 5);
        rate("dcqcn", "hyper_mbps", "RATE_HAI", 50);
    }

    static const cc::Parameter& parameter_of(const char* controller, std::string_view name) {
        return *std::ranges::find(cc::kind_named(controller).parameters, name,
                                  &cc::Parameter::name);
    }

    void set(const char* controller, const char* name, double value) {
        config_.tunings[controller].values[name] = value;
    }

    void number(const char* controller, const char* name, const char* key, double fallback) {
        const cc::Parameter& parameter = parameter_of(controller, name);
        set(controller, name, keys_.number(key, fallback, parameter.least, parameter.most));
    }

    void rate(const char* controller, const char* name, const char* key, uint64_t fallback_mbps) {
        const double mbps = keys_.rate(key, {fallback_mbps * std::mega::num}).bits_per_second / 1e6;
        set(controller, name, std::max(mbps, parameter_of(controller, name).least));
    }

    const HpccKeys& keys_;
    cc::Config& config_;
};

void read_marking(const HpccKeys& keys, fabric::Config& network) {
    const auto kmin = keys.by_rate("KMIN_MAP");
    const auto kmax = keys.by_rate("KMAX_MAP");
    const auto pmax = keys.by_rate("PMAX_MAP");
    network.switches.marking = keys.flag("ENABLE_QCN", true) ? "ecn" : "none";
    for (const fabric::Link& link : network.topology.links) {
        const uint64_t rate = link.cable.rate.bits_per_second;
        const auto at_rate = [&](const char* key, const std::map<uint64_t, double>& values) {
            if (!values.contains(rate)) {
                refuse_key(keys, key,
                           fmt::format("has no value for links of {} bits a second", rate));
            }
            return values.at(rate);
        };
        if (network.switches.marking != "none" &&
            !network.topology.is_host(std::max(link.a, link.b))) {
            network.switches.ecn.by_bits_per_second[rate] = {at_rate("KMIN_MAP", kmin) * 1000,
                                                             at_rate("KMAX_MAP", kmax) * 1000,
                                                             at_rate("PMAX_MAP", pmax)};
        }
    }
}

// LINK_DOWN is a time in microseconds after the second second, and two nodes.
void read_link_faults(const HpccKeys& keys, TopologySettings& topology) {
    const double loss = keys.number("ERROR_RATE_PER_LINK", 0, 0, 1);
    for (fabric::Link& link : topology.topology.links) {
        link.cable.loss = link.cable.loss != 0 ? link.cable.loss : loss;
    }
    const hpcc::Setting* down = keys.find("LINK_DOWN");
    if (down == nullptr) {
        return;
    }
    std::vector<uint64_t> numbers;
    for (const std::string& word : down->words) {
        const Node node{.kind = Node::Kind::kScalar, .origin = down->origin, .text = word};
        numbers.push_back(Integer{0, UINT32_MAX}(Value(node, down->key)));
    }
    if (numbers.size() != 3) {
        refuse_key(keys, down->key, "expected a time and two nodes");
    }
    if (numbers[0] == 0) {
        return;
    }
    const auto node = [&](uint64_t number) {
        const auto& nodes = topology.nodes_by_number;
        return (number < nodes.size() ? nodes[number] : std::nullopt).value_or(UINT32_MAX);
    };
    const auto link = std::ranges::find_if(topology.topology.links, [&](const fabric::Link& each) {
        return each.joins(node(numbers[1]), node(numbers[2]));
    });
    if (link == topology.topology.links.end()) {
        refuse_key(keys, down->key, fmt::format("no link joins {} and {}", numbers[1], numbers[2]));
    }
    link->cable.cut_at = Instant(2s + std::chrono::microseconds(numbers[0]));
}

uint64_t largest_bdp(const fabric::Topology& topology, uint32_t mtu) {
    uint64_t largest = 0;
    for (const std::vector<fabric::Cable>& path :
         distinct_paths(topology, fabric::Routes(topology))) {
        const double bits =
            round_trip(path, mtu).count() / 1e9 * slowest_rate(path).bits_per_second;
        largest = std::max<uint64_t>(largest, std::llround(bits / CHAR_BIT));
    }
    return largest;
}

// Each connection gets the round trip of its own path.
std::function<Nanos(const wire::IpAddress&)> own_round_trips(
    const std::shared_ptr<const fabric::Topology>& topology,
    const std::shared_ptr<const fabric::Routes>& routes, fabric::NodeId host, uint32_t mtu) {
    return [topology, routes, host, mtu](const wire::IpAddress& peer) {
        return round_trip(routes->path(host, host_with_address(peer.v4_value())), mtu);
    };
}

// One packet at a time, each acknowledged, and no limit on what is in flight but the window.
nic::Config common_nic(const HpccKeys& keys, const fabric::Config& network, uint64_t seed) {
    nic::Config nic{.seed = seed};
    set_host_defaults(network, keys.whole("PACKET_PAYLOAD_SIZE", 1000, 16, kLargestPayload), nic);
    nic.scheduler.credits = 1;
    nic.scheduler.policy = "round_robin";
    nic.transport.window_packets = transport::kMaxWindowPackets;

    cc::Config& congestion = nic.transport.congestion;
    ControllerKeys(keys, congestion).read();
    congestion.pacing = keys.flag("RATE_BOUND", true);
    const cc::Window window =
        keys.flag("VAR_WIN", false) ? cc::Window::kScaled : cc::Window::kFixed;
    congestion.window = keys.flag("HAS_WIN", true) ? window : cc::Window::kOff;
    if (keys.flag("GLOBAL_T", true)) {
        congestion.window_bytes = largest_bdp(network.topology, nic.mtu);
    }
    // That simulator never tells its switches of this key, so it only lets ACKs leave a paused NIC.
    nic.pfc.pauses_acks = !keys.flag("ACK_HIGH_PRIO", false);
    if (congestion.controller == "none") {
        congestion.ecn = false;
        congestion.controller = "fixed";
        congestion.fixed.window_bytes =
            congestion.window == cc::Window::kOff ? 0 : largest_bdp(network.topology, nic.mtu);
    }
    const bool timestamps = congestion.controller == "timely";
    nic.transport.framing = {
        false, static_cast<uint16_t>(kHpccHeaderBytes + (timestamps ? kTimestampBytes : 0))};
    return nic;
}

// That simulator rounds a packet's time on a link down to whole nanoseconds, which makes a link of
// 100 Gb/s 1% faster, and one of 400 Gb/s 5%.
void round_link_times(const nic::Config& nic, fabric::Config& network) {
    constexpr uint32_t kTelemetryBytes = 42;
    const bool telemetry = nic.transport.congestion.controller == "hpcc";
    const uint64_t bytes =
        nic.mtu + nic.transport.framing.header_bytes + (telemetry ? kTelemetryBytes : 0);
    const uint64_t bit_nanos = bytes * CHAR_BIT * std::nano::den;
    auto& ramps = network.switches.ecn.by_bits_per_second;
    for (fabric::Link& link : network.topology.links) {
        uint64_t& rate = link.cable.rate.bits_per_second;
        const uint64_t nominal =
            std::exchange(rate, bit_nanos / std::max<uint64_t>(bit_nanos / rate, 1));
        if (ramps.contains(nominal)) {
            ramps.emplace(rate, ramps.at(nominal));
        }
    }
}

void add_nics(const HpccKeys& keys, Scenario& scenario) {
    fabric::Config& network = scenario.network;
    scenario.nics = make_host_nics(network, common_nic(keys, network, scenario.seed));
    const auto topology = std::make_shared<const fabric::Topology>(network.topology);
    const auto routes = std::make_shared<const fabric::Routes>(*topology);
    round_link_times(scenario.nics.front(), network);
    std::vector<nic::Config*> nics;
    for (nic::Config& nic : scenario.nics) {
        if (!keys.flag("GLOBAL_T", true)) {
            nic.transport.round_trip_to = own_round_trips(topology, routes, nics.size(), nic.mtu);
        }
        nics.push_back(&nic);
    }
    join_hosts(network, nics);
}

// Each pair of hosts counts from 10,000, in the order of the file.
std::vector<uint16_t> source_ports(const std::vector<hpcc::Flow>& flows) {
    constexpr uint16_t kFirstPort = 10'000;
    std::map<std::pair<uint32_t, uint32_t>, uint16_t> used;
    std::vector<uint16_t> ports;
    ports.reserve(flows.size());
    for (const hpcc::Flow& flow : flows) {
        ports.push_back(kFirstPort + used[{flow.source, flow.destination}]++);
    }
    return ports;
}

std::vector<uint32_t> numbers_of_nodes(const TopologySettings& topology) {
    std::vector<uint32_t> numbers(topology.topology.nodes());
    for (uint32_t number = 0; number < topology.nodes_by_number.size(); ++number) {
        if (const std::optional<fabric::NodeId> node = topology.nodes_by_number[number]) {
            numbers[*node] = number;
        }
    }
    return numbers;
}

void note_unhonoured_keys(const HpccKeys& keys, const cc::Config& congestion, Files& files) {
    std::vector<std::string> named;
    const auto expect = [&](const char* key, uint64_t honoured, bool matters = true) {
        if (const uint64_t value = keys.whole(key, honoured, 0, UINT32_MAX);
            value != honoured && matters) {
            named.push_back(fmt::format("{} {} (taken as {})", key, value, honoured));
        }
    };
    expect("USE_DYNAMIC_PFC_THRESHOLD", 1);
    expect("L2_ACK_INTERVAL", 1);
    expect("L2_BACK_TO_ZERO", 0);
    expect("ENABLE_TRACE", 0);
    expect("MULTI_RATE", 0, congestion.controller == "hpcc");
    expect("SAMPLE_FEEDBACK", 0, congestion.controller == "hpcc");
    for (const hpcc::Setting& setting : keys.unused()) {
        named.push_back(setting.key);
    }
    if (!named.empty()) {
        files.notes.push_back(
            fmt::format("keys that are not honoured: {}", fmt::join(named, ", ")));
    }
}

}  // namespace

HpccScenario read_hpcc_scenario(const hpcc::Settings& settings, Files& files, uint64_t seed) {
    const std::string topology_file = named_file(settings, "TOPOLOGY_FILE", files);
    const std::string flow_file = named_file(settings, "FLOW_FILE", files);
    TopologySettings topology = topology_from(hpcc::read_topology(topology_file, files.notes));
    read_link_faults(settings, topology);
    blaming(topology_file, "", [&] { check_topology(topology.topology); });

    // Not in one initializer: GCC 12 destroys nested members twice if a later one throws.
    HpccScenario result{.flows = hpcc::read_flows(flow_file, files.notes)};
    Scenario& scenario = result.scenario;
    scenario.seed = seed;
    scenario.network.seed = seed;
    scenario.network.topology = topology.topology;
    workload::Group& group = scenario.groups.emplace_back();
    group.name = "flows";
    group.pattern = "list";
    group.flows = listed_flows(result.flows, flow_file,
                               {topology.topology, topology.nodes_by_number, kNever, files});

    result.topology = topology.topology;
    result.source_ports = source_ports(result.flows);
    route_as_hpcc_does(result, numbers_of_nodes(topology));

    fabric::SwitchConfig& switches = scenario.network.switches;
    switches.pfc_priorities = 0;
    for (const hpcc::Flow& flow : result.flows) {
        switches.pfc_priorities |= priority_bit(flow.priority) & ~priority_bit(kUrgentQueue);
    }
    switches.strict_priorities = priority_bit(kUrgentQueue);
    switches.buffer.total_bytes =
        std::llround(settings.number("BUFFER_SIZE", 16, 0.001, 1e6) * (1 << 20));
    switches.buffer.headroom_delays = 3;
    read_marking(settings, scenario.network);
    blaming(topology_file, "", [&] { add_nics(settings, scenario); });

    const double stop = settings.number("SIMULATOR_STOP_TIME", 3.01, 0, kLongestSeconds);
    scenario.simulation.give_up_at = Instant(Nanos(std::llround(stop * std::nano::den)));
    if (!result.flows.empty()) {
        scenario.simulation.warmup =
            Instant(std::ranges::min(result.flows, {}, &hpcc::Flow::start).start);
    }
    note_unhonoured_keys(settings, scenario.nics.front().transport.congestion, files);
    return result;
}

}  // namespace ronic::config
