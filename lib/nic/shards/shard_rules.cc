#include "nic/shards/shard_rules.h"

#include <algorithm>

namespace ronic::nic {

std::optional<std::string> objection_to_shards(const Config& config) {
    struct Rule {
        bool broken;
        const char* key;
        const char* view;
    };
    const fault::Config& faults = config.faults;
    const auto& class_limits = config.scheduler.limits.each_class;
    const std::initializer_list<Rule> rules = {
        {config.switched, "topology", "the link"},
        {!config.link_rate.unlimited(), "link_gbps", "the link"},
        {config.pfc.enabled, "pfc.enabled", "the link"},
        {!config.cache.ideal(), config.profile == "ideal" ? "cache" : "profile", "the caches"},
        {!std::ranges::all_of(class_limits, &BitRate::unlimited), "scheduler.limits.class_gbps",
         "all QPs"},
        {config.transport.extensions.multiplexing.on(), "extensions.multiplexing.mode", "all QPs"},
        {!faults.rate.unlimited() && faults.qp == 0, "faults.rate_gbps without faults.qp",
         "the link"},
        {!faults.drop_nth.empty() && faults.qp == 0, "faults.drop_nth without faults.qp",
         "the link"},
        {faults.qp_error_after != 0 && faults.qp == 0, "faults.qp_error_after without faults.qp",
         "all QPs"},
        {faults.link.up != Nanos{}, "faults.link_up_ms", "the link"},
        {!config.capture.file.empty(), "capture.file", "the link"},
    };
    const Rule* broken = std::ranges::find_if(rules, &Rule::broken);
    if (config.shards == 1 || broken == rules.end()) {
        return std::nullopt;
    }
    return std::string(broken->key) + " needs one view of " + broken->view +
           ", which `runtime.placement: sharded` does not have";
}

}  // namespace ronic::nic
