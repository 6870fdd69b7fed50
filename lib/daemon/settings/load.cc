// Reads the settings from the defaults, a file and the command line, in that order.
#include <fmt/format.h>

#include "base/numbers.h"
#include "config/document.h"
#include "config/parsers.h"
#include "config/plan.h"
#include "daemon/control/keys.h"
#include "daemon/settings/cluster.h"
#include "daemon/settings/failures.h"
#include "daemon/settings/nics.h"
#include "fabric/keys.h"
#include "load/keys.h"
#include "nic/keys.h"
#include "nic/shards/shard_map.h"
#include "nic/shards/shard_rules.h"
#include "plugin/loader.h"
#include "runtime/keys.h"

namespace ronic::daemon {
namespace {

using namespace config;

constexpr uint32_t kLeastMtu = 64;
constexpr uint32_t kMostMtu = 4096;
constexpr uint32_t kMostSimulatedMtu = 9000;

// An lcore is polled later than it asks.
constexpr Nanos kRealTimePacingSlack = std::chrono::microseconds(100);

// Under global priorities, long messages need it in order to go on.
constexpr uint64_t kSizePriorityGuard = 100'000;

// In the loopback range, so that a program's TCP side channel can use the same address.
constexpr const char* kDefaultNics = R"(
ronic0: {address: 127.77.0.1/8, port: {type: ring, peer: ronic1}}
ronic1: {address: 127.77.0.2/8, port: {type: ring, peer: ronic0}}
)";

Node nic_on_interface(const std::string& name) {
    Node nics = parse_value("ronic0: {port: {type: kernel, iface: NAME}}", "--iface " + name);
    nics.find("ronic0")->find("port")->find("iface")->text = name;
    return nics;
}

// Before the assignments, so that they can change these NICs as they would a file's.
void supply_nics(Node& root, const std::optional<std::string>& interface) {
    Node* given = root.find("nics");
    if (given != nullptr && !Value(*given, given->name).entries().empty()) {
        if (interface) {
            throw Error(given->origin, given->name,
                        "--iface makes the only NIC; drop it, and give a NIC here "
                        "`port: {type: kernel, iface: NAME}`");
        }
        return;
    }
    Node nics = interface ? nic_on_interface(*interface)
                          : parse_value(kDefaultNics, std::string(kDefaultOrigin));
    nics.name = "nics";
    root.kind = Node::Kind::kMap;
    (given != nullptr ? *given : root.children.emplace_back()) = std::move(nics);
}

// Only a file that speaks of a sweep has variables, so a dollar sign is plain text in any other.
Node with_assignments(Node root, const std::vector<std::string>& assignments) {
    const auto has = [&](const char* key) { return root.find(key) != nullptr; };
    if (std::ranges::any_of(std::array{"vars", "variants", "seeds", "title"}, has)) {
        return only_scenario(std::move(root), assignments);
    }
    for (const std::string& assignment : assignments) {
        assign(root, assignment, "--set " + assignment);
    }
    return root;
}

Clock clock_for(bool is_virtual) {
    return is_virtual ? Clock::kVirtualForPrograms : Clock::kReal;
}

// Keys such as topology.link_gbps alone are about the default cable.
bool names_topology(const Node& root) {
    const Node* topology = root.find("topology");
    return topology != nullptr &&
           (topology->kind != Node::Kind::kMap || topology->find("type") != nullptr);
}

// In virtual time every link is simulated, so the two default NICs get a cable between them.
Node with_cable(Node root, const Sources& sources) {
    if (sources.interface) {
        throw Error("--iface " + *sources.interface, "",
                    "a real interface cannot be held to --clock virtual");
    }
    assign(root, "topology.type=pair", std::string(kDefaultOrigin));
    return with_assignments(std::move(root), sources.assignments);
}

// Sets the defaults that follow from it in `common`.
void read_network(const Value& value, const std::optional<Value>& hosts, Clock clock,
                  fabric::Config& network, nic::Config& common) {
    Section section(value);
    const uint32_t most_mtu = clock == Clock::kVirtual ? kMostSimulatedMtu : kMostMtu;
    const uint32_t mtu = section.get("mtu", kMostMtu, Integer{kLeastMtu, most_mtu});
    network.topology = fabric::read_topology(section, hosts ? nics_per_host(*hosts) : 1);
    if (hosts) {
        link_hosts(*hosts, clock, network.topology);
    }
    if (network.switches.latency != Nanos::zero()) {
        network.topology.latencies.assign(network.topology.switches(), network.switches.latency);
    }
    if (network.real_time && network.topology.hosts > kMaxTopologyNics) {
        value.fail(fmt::format("a daemon has at most {} NICs; found {}", kMaxTopologyNics,
                               network.topology.hosts));
    }
    if (const std::optional<Value> given = section.find("mtu"); given && clock != Clock::kVirtual) {
        roce_mtu(*given);
    }
    set_host_defaults(network, mtu, common);
    common.derive_neighbours = clock == Clock::kVirtual;
}

// ADDRESS:PORT, with an IPv6 address in brackets.
std::string listening_address(const Value& value) {
    constexpr std::string_view kExpected = "an address and a port, such as 127.0.0.1:9791";
    const std::string& text = value.text(kExpected);
    const size_t colon = text.rfind(':');
    std::string host = text.substr(0, colon);
    if (host.starts_with('[') && host.ends_with(']')) {
        host = host.substr(1, host.size() - 2);
    }
    if (!wire::IpAddress::parse(host) ||
        to_number<uint16_t>(text.substr(colon + 1)).value_or(0) == 0) {
        value.mismatch(kExpected);
    }
    return text;
}

void read_metrics(Section& section, Settings& settings) {
    section.read("listen", settings.metrics_address, listening_address);
}

void read_census(Section& section, Settings& settings) {
    section.read("file", settings.census_file,
                 [](const Value& value) { return value.text("the path of a file"); });
}

void read_runtime(Section& section, runtime::Config& config) {
    runtime::read_runtime(section, config, nic::kMaxShards);
}

void divide_into_shards(Settings& settings) {
    for (nic::NicSettings& each : settings.nics) {
        each.nic.shards = settings.runtime.shards;
        if (const std::optional<std::string> objection = nic::objection_to_shards(each.nic)) {
            throw Error("", "nics." + each.nic.name, *objection);
        }
    }
}

// Credits cover the time from a turn to the wire, which is an lcore's batch or the cache model's
// delay. Without either, more of them are only a queue that urgent packets and ACKs wait behind.
void spare_credits(nic::Config& nic) {
    constexpr uint32_t kCreditsWithoutDelay = 2;
    if (!nic.scheduler.credits_were_given && nic.cache.ideal()) {
        nic.scheduler.credits = kCreditsWithoutDelay;
    }
}

}  // namespace

Context context_for(Files& files) {
    return {&files, plugin::folders(), plugin::load, load::sample_sizes};
}

void read_daemon_sections(Section& section, Settings& settings) {
    section.nested("runtime", settings.runtime, read_runtime);
    section.nested("access", settings.control.access, control::read_access);
    section.nested("quotas", settings.control.quotas, control::read_quotas);
    section.nested("metrics", settings, read_metrics);
    section.nested("census", settings, read_census);
    section.nested("clock", settings.clock, read_clock);
    section.read("seed", settings.seed, Integer{0, UINT64_MAX});
}

Settings read_settings(const Node& root, const Purpose& purpose) {
    Settings settings{.seed = purpose.seed, .folder = purpose.files.base, .given = root};
    nic::Config common;
    if (purpose.clock == Clock::kReal) {
        common.transport.congestion.pacing_slack = kRealTimePacingSlack;
    }

    const Context context = context_for(purpose.files);
    Section section(Value(root, "", context));
    const std::optional<Value> nics = section.find("nics");
    const std::optional<Value> hosts = section.find("hosts");
    const std::optional<Value> topology = section.find("topology");
    if (topology) {
        section.nested("switch", settings.fabric.emplace().switches, fabric::read_switch);
        settings.fabric->real_time = purpose.clock == Clock::kReal;
        topology->blamed_for(
            [&] { read_network(*topology, hosts, purpose.clock, *settings.fabric, common); });
    } else if (const std::optional<Value> switches = section.find("switch")) {
        switches->fail("there is no switch without a `topology`, such as {type: star, hosts: 3}");
    } else if (hosts && !hosts->entries().empty()) {
        hosts->fail("there are no hosts without a `topology`");
    }
    nic::read_stage_sections(section, common);
    read_daemon_sections(section, settings);
    const std::optional<Value> sockets = section.find("sockets");
    const std::optional<Value> failures = section.find("failures");
    for (const char* key : {"workload", "warmup", "duration", "simulation"}) {
        section.find(key);
    }
    section.finish();

    common.seed = settings.seed;
    settings.clock.is_virtual = purpose.clock == Clock::kVirtualForPrograms;
    if (settings.clock.is_virtual) {
        common.capture.virtual_epoch = settings.clock.epoch;
    }
    if (topology) {
        settings.fabric->seed = ~settings.seed;
        if (std::optional<uint64_t>& guard = settings.fabric->switches.guard_bytes; !guard) {
            guard = common.transport.extensions.priorities.marks() ? kSizePriorityGuard : 0;
        }
        settings.nics = topology->blamed_for(
            [&] { return read_host_nics(hosts, nics, purpose.clock, *settings.fabric, common); });
    } else if (purpose.clock == Clock::kReal) {
        settings.nics = read_nics(section.require("nics", "a NIC, or a topology"), common);
    }
    if (purpose.clock != Clock::kReal) {
        std::ranges::for_each(settings.nics, spare_credits, &nic::NicSettings::nic);
    }
    if (purpose.clock == Clock::kReal && settings.runtime.placement == runtime::Layout::kSharded) {
        divide_into_shards(settings);
    }
    if (failures && !settings.nics.empty()) {
        settings.failures = read_failures(*failures, settings);
    }
    if (purpose.clock != Clock::kVirtual && sockets) {
        std::vector<std::string> names;
        names.reserve(settings.nics.size());
        for (const nic::NicSettings& each : settings.nics) {
            names.push_back(each.nic.name);
        }
        settings.control.sockets = control::read_sockets(*sockets, names);
    }
    return settings;
}

Settings load(const Sources& sources) {
    Node root = sources.file ? parse_file(*sources.file) : Node{};
    // Refuses a file that is not a map.
    Value(root, "").entries();
    Node assigned = with_assignments(root, sources.assignments);
    supply_topology(assigned);
    if (sources.virtual_clock && !names_topology(assigned)) {
        assigned = with_cable(std::move(root), sources);
    }
    if (const Node* topology = assigned.find("topology"); topology == nullptr) {
        supply_nics(root, sources.interface);
        assigned = with_assignments(root, sources.assignments);
    } else if (sources.interface) {
        throw Error(topology->origin, topology->name, "--iface makes the only NIC, with no switch");
    }
    Files files{std::filesystem::path(sources.file.value_or("")).parent_path()};
    return read_settings(assigned, {clock_for(sources.virtual_clock), files});
}

Settings changed(const Settings& settings, const std::vector<std::string>& assignments) {
    Node root = settings.given;
    for (const std::string& assignment : assignments) {
        if (assignment.find('=') == std::string::npos) {
            root.erase(assignment);
        } else {
            assign(root, assignment, "");
        }
    }
    Files files{settings.folder};
    return read_settings(root, {clock_for(settings.clock.is_virtual), files});
}

}  // namespace ronic::daemon
