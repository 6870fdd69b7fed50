#include "config/sections.h"

#include <fmt/format.h>
#include <sched.h>

#include <span>

#include "config/parsers.h"

namespace ronic::config {
namespace {

using namespace std::chrono_literals;

constexpr uint64_t kMostBytes = 1U << 30;

void read_scheduler(Section& section, sched::Config& config) {
    section.read("policy", config.policy, OneOf{sched::policy_names()});
    section.read("weights", config.weights, per_priority<uint32_t>(Integer{1, sched::kMaxWeight}));
    section.read("credit_packets", config.credits, Integer{1, sched::kMaxCredits});
    section.read("quantum_bytes", config.quantum_bytes, Integer{1, kMostBytes});
}

void read_cache(Section& section, cache::Config& config) {
    section.read("entries", config.entries, Integer{1, cache::kMaxEntries});
    section.read("ways", config.ways, Integer{1, cache::kMaxWays});
    section.read("miss_latency_ns", config.miss_latency, Duration{1ns, 1s});
    section.finish();
    if (config.entries % config.ways != 0) {
        const std::optional<Value> entries = section.find("entries");
        (entries ? entries : section.find("ways"))
            ->fail(fmt::format("{} entries are not a multiple of {} ways", config.entries,
                               config.ways));
    }
}

void read_transport(Section& section, transport::Config& config) {
    section.read("window_packets", config.window_packets, Integer{1, transport::kMaxWindowPackets});
}

void read_cm(Section& section, cm::Config& config) {
    section.read("response_timeout", config.response_timeout, Integer{1, cm::kLongestTimeout});
    section.read("retries", config.retries, Integer{0, cm::kMaxRetries});
    section.read("ack_timeout", config.ack_timeout, Integer{1, cm::kLongestTimeout});
}

void read_fixed_controller(Section& section, cc::Config::Fixed& config) {
    section.read("rate_gbps", config.rate, gigabits_per_second);
    section.read("window_bytes", config.window_bytes, Integer{0, kMostBytes});
}

void read_congestion(Section& section, cc::Config& config) {
    section.read("controller", config.controller, OneOf{cc::controller_names()});
    section.nested("fixed", config.fixed, read_fixed_controller);
}

// A map from numbers to priorities, which leaves the rest of `table` as it is.
void read_priority_table(Section& section, std::string_view key, size_t least,
                         std::span<uint8_t> table) {
    const std::optional<Value> map = section.find(key);
    for (const Value& entry : map ? map->entries() : std::vector<Value>{}) {
        Node number = entry.node();
        number.kind = Node::Kind::kScalar;
        number.text = number.name;
        const uint64_t index = Integer{least, table.size() - 1}(Value(number, entry.key()));
        table[index] = Integer{0, kPriorities - 1}(entry);
    }
}

void read_priority(Section& section, nic::PriorityTables& tables) {
    read_priority_table(section, "dscp", 1, tables.by_dscp);
    read_priority_table(section, "service_level", 0, tables.by_service_level);
}

void read_memory(Section& section, nic::Config& config) {
    section.read("direct", config.direct_memory, boolean);
}

}  // namespace

void read_stage_sections(Section& section, nic::Config& config) {
    section.nested("scheduler", config.scheduler, read_scheduler);
    section.nested("cache", config.cache, read_cache);
    section.nested("transport", config.transport, read_transport);
    section.nested("congestion", config.transport.congestion, read_congestion);
    section.nested("priority", config.priorities, read_priority);
    section.nested("cm", config.cm, read_cm);
    section.nested("memory", config, read_memory);
}

void read_runtime(Section& section, runtime::Config& config) {
    section.read("placement", config.placement,
                 enumerator<runtime::Layout>({"single", "per-stage"}));
    section.read("cpus", config.cpus, list_of<unsigned>(Integer{0, CPU_SETSIZE - 1}));
    section.read("spin_us", config.idle.spin, Duration{1us, 1h});
}

}  // namespace ronic::config
