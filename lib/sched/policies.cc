// The table of policies.
#include "base/registry.h"
#include "sched/policy.h"

namespace ronic::sched {
namespace {

struct Row {
    const char* name;
    std::unique_ptr<Policy> (*make)(const Config&);
    std::vector<Parameter> (*parameters)() = nullptr;
};

constexpr std::array kPolicies = {
    Row{"strict", make_strict, strict_parameters}, Row{"weighted", make_weighted},
    Row{"round_robin", make_round_robin},          Row{"fifo", make_fifo},
    Row{"drr", make_drr, drr_parameters},          Row{"smart", make_smart, smart_parameters},
    Row{"wqefc", make_wqefc, wqefc_parameters},    Row{"lottery", make_lottery, lottery_parameters},
};

const Row& policy_named(const std::string& name) {
    return row_named(kPolicies, name, "scheduling policy");
}

}  // namespace

std::vector<std::string> policy_names() {
    return names_in(kPolicies);
}

std::vector<Parameter> parameters_of(const std::string& policy) {
    const Row& row = policy_named(policy);
    return row.parameters != nullptr ? row.parameters() : std::vector<Parameter>{};
}

std::unique_ptr<Policy> make_policy(const Config& config) {
    return policy_named(config.policy).make(config);
}

}  // namespace ronic::sched
