// The fields of a frame that a switch reads and rewrites. The ICRC covers none of them.
#pragma once

#include <array>

#include "base/units.h"
#include "wire/layout.h"

namespace ronic::wire {

// The low two bits of the traffic class. TCD gives ECT(0) the meaning "undetermined".
inline constexpr unsigned kEcnBits = 2;
inline constexpr uint8_t kEcnMask = 3;
inline constexpr uint8_t kNotEct = 0;
inline constexpr uint8_t kEct1 = 1;
inline constexpr uint8_t kEct0 = 2;
inline constexpr uint8_t kCe = 3;

// Whether a switch may have marked the packet: CE, or ECT(0) for "undetermined".
constexpr bool may_be_marked(uint8_t traffic_class) {
    return (traffic_class & kEct0) != 0;
}

// An 802.1Q tag has three bits of priority at the top.
inline constexpr unsigned kVlanPriorityShift = 13;

// The priority of each DSCP.
using DscpTable = std::array<uint8_t, 64>;

// The traffic class whose DSCP has `priority` as its top three bits.
constexpr uint8_t class_selector(uint8_t priority) {
    return static_cast<uint8_t>(priority << 5);
}

// Where the IP header starts, or zero unless the frame holds one and the ports behind it.
inline size_t ip_offset(ConstBytes frame) {
    if (frame.size() < kEthernetSize + kVlanTagSize + ipv4::kSize + udp::kSize) {
        return 0;
    }
    const size_t offset = network_offset(frame.data());
    const uint16_t type = load16(&frame[offset - sizeof(uint16_t)]);
    const uint8_t version = ip_version(&frame[offset]);
    if (type == kEtherTypeIpv4) {
        return version == 4 ? offset : 0;
    }
    const bool whole = frame.size() >= offset + ipv6::kSize + udp::kSize;
    return type == kEtherTypeIpv6 && version == 6 && whole ? offset : 0;
}

// These take the start of an IP header.
inline uint8_t traffic_class(const std::byte* ip) {
    const uint16_t first_word = load16(ip);
    return static_cast<uint8_t>(ip_version(ip) == 4 ? first_word : first_word >> 4);
}

inline void set_traffic_class(std::byte* ip, uint8_t value) {
    const uint16_t before = load16(ip);
    if (ip_version(ip) != 4) {
        store16(ip, (before & 0xf00f) | (value << 4));
        return;
    }
    const uint16_t after = (before & 0xff00) | value;
    store16(ip, after);
    // RFC 1624's update of the checksum.
    const uint16_t sum = ~load16(ip + ipv4::kChecksum);
    store16(ip + ipv4::kChecksum, ~fold_sum(uint64_t{sum} + (before ^ 0xffffU) + after));
}

inline void set_ecn(std::byte* ip, uint8_t codepoint) {
    set_traffic_class(ip, (traffic_class(ip) & ~kEcnMask) | codepoint);
}

// The length of the IP packet, with its header.
inline size_t ip_length(const std::byte* ip) {
    return ip_version(ip) == 4 ? load16(ip + ipv4::kLength)
                               : ipv6::kSize + load16(ip + ipv6::kPayloadLength);
}

// What the link goes by: a tag's priority, and without a tag the DSCP's.
inline uint8_t priority_of(const std::byte* frame, size_t ip_offset, const DscpTable& by_dscp) {
    if (ip_offset > kEthernetSize) {
        return load16(frame + kEthernetSize) >> kVlanPriorityShift;
    }
    return ip_offset == 0 ? 0 : by_dscp[traffic_class(frame + ip_offset) >> kEcnBits];
}

inline uint8_t priority_of(ConstBytes frame, const DscpTable& by_dscp) {
    return priority_of(frame.data(), ip_offset(frame), by_dscp);
}

// Moves an IP frame to `priority`, in its DSCP and in its tag.
inline void set_priority(std::byte* frame, uint8_t priority) {
    const size_t offset = network_offset(frame);
    if (offset > kEthernetSize) {
        const uint16_t rest = load16(frame + kEthernetSize) % (1U << kVlanPriorityShift);
        store16(frame + kEthernetSize, (priority << kVlanPriorityShift) | rest);
    }
    std::byte* ip = frame + offset;
    set_traffic_class(ip, class_selector(priority) | (traffic_class(ip) & kEcnMask));
}

}  // namespace ronic::wire
