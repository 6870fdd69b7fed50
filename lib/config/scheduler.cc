#include "config/scheduler.h"

#include <fmt/format.h>

#include "config/parameters.h"

namespace ronic::config {
namespace {

constexpr uint64_t kMostQuantumBytes = 1U << 30;
constexpr uint64_t kMostBurstBytes = 1U << 24;

// A map from priorities to rates, which leaves the others as they are.
void read_class_limits(Section& section, sched::Limits& limits) {
    constexpr std::string_view kKey = "class_gbps";
    const std::optional<Value> map = section.find(kKey);
    for (const Value& entry : map ? map->entries() : std::vector<Value>{}) {
        limits.each_class[Integer{0, kPriorities - 1}.of_name(entry)] = gigabits_per_second(entry);
    }
    std::vector<std::string> pairs;
    for (size_t priority = 0; priority < kPriorities; ++priority) {
        if (const BitRate rate = limits.each_class[priority]; !rate.unlimited()) {
            const double gbps = static_cast<double>(rate.bits_per_second) / std::giga::num;
            pairs.push_back(fmt::format("{}: {}", priority, gbps));
        }
    }
    section.list(kKey, fmt::format("{{{}}}", fmt::join(pairs, ", ")));
}

void read_limits(Section& section, sched::Limits& limits) {
    section.read("qp_gbps", limits.each_qp, gigabits_per_second);
    read_class_limits(section, limits);
    section.read("burst_bytes", limits.burst_bytes, Integer{1, kMostBurstBytes});
}

void read_policy_keys(Section& section, const std::string& policy, sched::Config& config) {
    for (const Parameter& parameter : sched::parameters_of(policy)) {
        const double in_force = config.value_of(policy, parameter);
        if (const std::optional<double> given = read_parameter(section, parameter, in_force)) {
            config.parameters[{policy, std::string(parameter.name)}] = *given;
        }
    }
}

}  // namespace

void read_scheduler(Section& section, sched::Config& config) {
    section.read("policy", config.policy, OneOf{sched::policy_names()});
    section.read("weights", config.weights, per_priority<uint32_t>(Integer{1, sched::kMaxWeight}));
    section.read("credit_packets", config.credits, Integer{1, sched::kMaxCredits});
    section.read("quantum_bytes", config.quantum_bytes, Integer{1, kMostQuantumBytes});
    section.read("quantum_packets", config.quantum_packets, Integer{1, sched::kMaxCredits});
    section.nested("limits", config.limits, read_limits);
    for (const std::string& policy : sched::policy_names()) {
        if (!sched::parameters_of(policy).empty()) {
            section.nested(policy, config, [&](Section& own, sched::Config& target) {
                read_policy_keys(own, policy, target);
            });
        }
    }
}

}  // namespace ronic::config
