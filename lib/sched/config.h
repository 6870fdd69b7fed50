// The scheduler's settings.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "base/units.h"

namespace ronic::sched {

inline constexpr uint32_t kMaxCredits = 1024;
inline constexpr uint32_t kMaxWeight = 1000;

struct Config {
    std::string policy = "strict";
    // Shares of the link by priority under "weighted"; each from 1 to kMaxWeight.
    std::array<uint32_t, kPriorities> weights = {1, 1, 1, 1, 1, 1, 1, 1};
    // Packets that may be granted and not yet on the wire, from 1 to kMaxCredits.
    uint32_t credits = 32;
    // The most wire bytes in one QP's turn. A turn always has room for one packet.
    uint32_t quantum_bytes = 256 * 1024;
    uint32_t quantum_packets = kMaxCredits;
};

std::vector<std::string> policy_names();

}  // namespace ronic::sched
