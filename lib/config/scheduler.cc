#include "config/scheduler.h"

#include "config/parsers.h"

namespace ronic::config {
namespace {

constexpr uint64_t kMostQuantumBytes = 1U << 30;

}  // namespace

void read_scheduler(Section& section, sched::Config& config) {
    section.read("policy", config.policy, OneOf{sched::policy_names()});
    section.read("weights", config.weights, per_priority<uint32_t>(Integer{1, sched::kMaxWeight}));
    section.read("credit_packets", config.credits, Integer{1, sched::kMaxCredits});
    section.read("quantum_bytes", config.quantum_bytes, Integer{1, kMostQuantumBytes});
    section.read("quantum_packets", config.quantum_packets, Integer{1, sched::kMaxCredits});
}

}  // namespace ronic::config
