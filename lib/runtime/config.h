// How the stages are spread over lcores, and the lcores over CPUs.
#pragma once

#include <vector>

#include "runtime/idle_policy.h"

namespace ronic::runtime {

enum class Layout : uint8_t {
    kSingle,    // Every stage of every NIC on one lcore.
    kPerStage,  // An lcore for each role, which runs that stage of every NIC.
    kSharded,   // An lcore for each shard, which runs all of that shard of every NIC.
};

struct Config {
    Layout placement = Layout::kSingle;
    uint32_t shards = 2;  // Only kSharded has any.
    // The lcores are pinned to these in turn. With none, the kernel moves them as it sees fit.
    std::vector<unsigned> cpus;
    IdleConfig idle;
};

}  // namespace ronic::runtime
