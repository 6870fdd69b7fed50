#include "config/scheduler.h"

#include <fmt/format.h>

#include "config/parameters.h"
#include "config/plugins.h"

namespace ronic::config {
namespace {

constexpr uint64_t kMostQuantumBytes = 1U << 30;
constexpr uint64_t kMostBurstBytes = 1U << 24;

std::string limit_text(BitRate rate) {
    const double gbps = static_cast<double>(rate.bits_per_second) / std::giga::num;
    return rate.unlimited() ? "" : fmt::to_string(gbps);
}

void read_limits(Section& section, sched::Limits& limits) {
    section.read("qp_gbps", limits.each_qp, gigabits_per_second);
    read_numbered(section, "class_gbps", 0, limits.each_class, gigabits_per_second, limit_text);
    section.read("burst_bytes", limits.burst_bytes, Integer{1, kMostBurstBytes});
}

}  // namespace

void read_scheduler(Section& section, sched::Config& config) {
    section.read("policy", config.policy, PartName{sched::policy_names});
    section.read("weights", config.weights, per_priority<uint32_t>(Integer{1, sched::kMaxWeight}));
    section.read("credit_packets", config.credits, Integer{1, sched::kMaxCredits});
    section.read("quantum_bytes", config.quantum_bytes, Integer{1, kMostQuantumBytes});
    section.read("quantum_packets", config.quantum_packets, Integer{1, sched::kMaxCredits});
    section.nested("limits", config.limits, read_limits);
    load_plugins_with_keys_in(section, sched::policy_names());
    for (const std::string& policy : sched::policy_names()) {
        if (const std::vector<Parameter> keys = sched::parameters_of(policy); !keys.empty()) {
            read_policy_keys(section, policy, keys, config);
        }
    }
}

}  // namespace ronic::config
