// Sizes and offsets in the Ethernet, IP and UDP headers that carry RoCEv2.
#pragma once

#include "wire/bytes.h"

namespace ronic::wire {

inline constexpr size_t kEthernetSize = 14;
inline constexpr size_t kShortestFrame = 60;  // Without its FCS.
inline constexpr size_t kEtherTypeOffset = 12;
inline constexpr size_t kVlanTagSize = 4;
inline constexpr uint16_t kEtherTypeIpv4 = 0x0800;
inline constexpr uint16_t kEtherTypeVlan = 0x8100;
inline constexpr uint16_t kEtherTypeIpv6 = 0x86dd;
inline constexpr uint8_t kProtocolUdp = 17;
inline constexpr uint16_t kRoceUdpPort = 4791;
inline constexpr size_t kIcrcSize = 4;

namespace ipv4 {
inline constexpr size_t kSize = 20;
inline constexpr size_t kTos = 1;
inline constexpr size_t kLength = 2;
inline constexpr size_t kFragment = 6;
inline constexpr size_t kTtl = 8;
inline constexpr size_t kProtocol = 9;
inline constexpr size_t kChecksum = 10;
inline constexpr size_t kSource = 12;
inline constexpr size_t kDestination = 16;
inline constexpr uint8_t kVersionAndLength = 0x45;
inline constexpr uint16_t kDontFragment = 0x4000;
inline constexpr uint16_t kMoreFragmentsAndOffset = 0x3fff;
}  // namespace ipv4

namespace ipv6 {
inline constexpr size_t kSize = 40;
inline constexpr size_t kPayloadLength = 4;
inline constexpr size_t kNextHeader = 6;
inline constexpr size_t kHopLimit = 7;
inline constexpr size_t kSource = 8;
inline constexpr size_t kDestination = 24;
}  // namespace ipv6

namespace udp {
inline constexpr size_t kSize = 8;
inline constexpr size_t kDestinationPort = 2;
inline constexpr size_t kLength = 4;
inline constexpr size_t kChecksum = 6;
}  // namespace udp

// Where the IP header starts. `frame` must hold an Ethernet header.
inline size_t network_offset(const std::byte* frame) {
    const bool tagged = load16(frame + kEtherTypeOffset) == kEtherTypeVlan;
    return tagged ? kEthernetSize + kVlanTagSize : kEthernetSize;
}

inline uint8_t ip_version(const std::byte* network) {
    return load8(network) >> 4;
}

// Folds a sum of 16-bit or 32-bit words into the Internet's one's complement sum (RFC 1071).
constexpr uint16_t fold_sum(uint64_t sum) {
    while (sum > 0xffff) {
        sum = (sum & 0xffff) + (sum >> 16);
    }
    return static_cast<uint16_t>(sum);
}

// A sound header's words add up to a multiple of 0xffff, in either byte order.
inline bool ipv4_checksum_holds(const std::byte* network) {
    uint64_t sum = 0;
    for (size_t at = 0; at < ipv4::kSize; at += sizeof(uint32_t)) {
        sum += load_raw<uint32_t>(network + at);
    }
    return sum % 0xffff == 0;
}

inline uint16_t ipv4_header_sum(const std::byte* network) {
    uint64_t sum = 0;
    for (size_t at = 0; at < ipv4::kSize; at += sizeof(uint32_t)) {
        sum += load32(network + at);
    }
    return fold_sum(sum);
}

}  // namespace ronic::wire
