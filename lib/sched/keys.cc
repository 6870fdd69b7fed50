#include "sched/keys.h"

#include <fmt/format.h>

#include "config/parts.h"

namespace ronic::sched {
namespace {

using namespace config;

constexpr uint64_t kMostQuantumBytes = 1U << 30;
constexpr uint64_t kMostBurstBytes = 1U << 24;

std::string limit_text(BitRate rate) {
    const double gbps = static_cast<double>(rate.bits_per_second) / std::giga::num;
    return rate.unlimited() ? "" : fmt::to_string(gbps);
}

void read_limits(Section& section, Limits& limits) {
    section.read("qp_gbps", limits.each_qp, gigabits_per_second);
    read_numbered(section, "class_gbps", 0, limits.each_class, gigabits_per_second, limit_text);
    section.read("burst_bytes", limits.burst_bytes, Integer{1, kMostBurstBytes});
}

}  // namespace

void read_scheduler(Section& section, Config& config) {
    section.read("policy", config.policy, PartName{policy_names});
    section.read("weights", config.weights, per_priority<uint32_t>(Integer{1, kMaxWeight}));
    section.read("credit_packets", config.credits, Integer{1, kMaxCredits});
    config.credits_were_given |= section.find("credit_packets").has_value();
    section.read("quantum_bytes", config.quantum_bytes, Integer{1, kMostQuantumBytes});
    section.read("quantum_packets", config.quantum_packets, Integer{1, kMaxCredits});
    section.nested("limits", config.limits, read_limits);
    load_plugins_with_keys_in(section, policy_names());
    for (const std::string& policy : policy_names()) {
        read_part_keys(section, policy, parameters_of(policy), config);
    }
}

}  // namespace ronic::sched
