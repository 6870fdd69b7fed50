// The settings of the opt-in extensions to reliable QPs between ronic NICs.
#pragma once

#include "sched/size_rule.h"

namespace ronic::transport {

inline constexpr uint32_t kMaxPaths = 64;
inline constexpr uint32_t kMaxContextsToAPeer = 1024;
inline constexpr uint32_t kMaxHeldPackets = 1U << 20;

struct SelectiveConfig {
    bool enabled = false;
    // A packet may be overtaken by at least this much before it counts as lost.
    Nanos reordering = std::chrono::microseconds(10);
    // The least silence after which a packet is sent again to draw an answer.
    Nanos probe = std::chrono::microseconds(100);
    // How many early packets the whole NIC may keep.
    uint32_t held_packets = 16384;
};

struct MultipathConfig {
    uint32_t paths = 1;
};

struct MultiplexingConfig {
    enum class Mode : uint8_t { kOff, kCadence, kSharedFifo };

    Mode mode = Mode::kOff;
    uint32_t contexts = 8;  // To each peer, at each priority.
    uint32_t slice_bytes = 4096;
    // What the cache model fetches of a logical QP.
    uint32_t state_bytes = 128;

    bool on() const { return mode != Mode::kOff; }
};

struct Extensions {
    SelectiveConfig selective;
    MultipathConfig multipath;
    MultiplexingConfig multiplexing;
    sched::SizeRule priorities;

    bool retransmits_selectively() const { return selective.enabled || multipath.paths > 1; }
};

}  // namespace ronic::transport
