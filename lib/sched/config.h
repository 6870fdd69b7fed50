// The scheduler's settings.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "base/parameter.h"
#include "base/units.h"

namespace ronic::sched {

inline constexpr uint32_t kMaxCredits = 1024;
inline constexpr uint32_t kMaxWeight = 1000;

// Of bytes on the wire. They hold under any policy.
struct Limits {
    BitRate each_qp;
    std::array<BitRate, kPriorities> each_class{};  // All the QPs of a priority together.
    uint32_t burst_bytes = 64'000;                  // What either may save up, and a turn's most.
};

struct Config : Tuning {
    std::string policy = "strict";
    // Shares by priority, for the policies that have any; each from 1 to kMaxWeight.
    std::array<uint32_t, kPriorities> weights = {1, 1, 1, 1, 1, 1, 1, 1};
    // Packets that may be granted and not yet on the wire, from 1 to kMaxCredits.
    uint32_t credits = 32;
    bool credits_were_given = false;  // By a key or a profile.
    // The most wire bytes, and packets, in one QP's turn. A turn always has room for one packet.
    uint32_t quantum_bytes = 256 * 1024;
    uint32_t quantum_packets = kMaxCredits;
    Limits limits;
};

std::vector<std::string> policy_names();
// The keys under scheduler.POLICY.
std::vector<Parameter> parameters_of(const std::string& policy);

}  // namespace ronic::sched
