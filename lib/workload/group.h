// A group of a scenario's traffic: who sends what to whom, and when.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/units.h"
#include "traffic/sizes.h"

namespace ronic::workload {

using HostId = uint32_t;

inline constexpr uint64_t kMaxFlowBytes = uint64_t{1} << 40;

// The sender is the one who posts, so a READ's data goes to it.
enum class Operation : uint8_t { kWrite, kRead, kSend };

struct ListedFlow {
    HostId sender = 0;
    HostId receiver = 0;
    uint8_t priority = 0;
    uint64_t bytes = 0;
    Nanos start{};  // After the group's.
    uint32_t flow_label = 0;
};

// Each pattern says which of these it reads.
struct Group {
    std::string name;
    std::string pattern;
    Operation operation = Operation::kWrite;
    uint8_t priority = 0;
    Instant start{};
    Instant stop = kNever;  // Nothing begins from then on.

    std::vector<HostId> senders;
    std::vector<HostId> receivers;
    traffic::Sizes sizes = traffic::Sizes::fixed(1);
    std::optional<uint64_t> count;
    double load = 0;
    BitRate rate;
    Nanos period{};
    Nanos jitter{};
    uint32_t fan_in = 0;
    uint32_t qps = 1;
    uint32_t depth = 1;
    bool batch = false;
    std::vector<ListedFlow> flows;

    uint64_t largest_message() const;
};

}  // namespace ronic::workload
