// The table of policies.
#include "base/registry.h"
#include "sched/policy.h"

namespace ronic::sched {
namespace {

struct Row {
    const char* name;
    std::unique_ptr<Policy> (*make)(const Config&);
};

constexpr std::array kPolicies = {
    Row{"strict", make_strict},
    Row{"weighted", make_weighted},
    Row{"round_robin", make_round_robin},
};

}  // namespace

std::vector<std::string> policy_names() {
    return names_in(kPolicies);
}

std::unique_ptr<Policy> make_policy(const Config& config) {
    return row_named(kPolicies, config.policy, "scheduling policy").make(config);
}

}  // namespace ronic::sched
