#include "wire/route.h"

#include "wire/traffic_class.h"

namespace ronic::wire {

// The id stays zero, which RFC 6864 allows for a datagram that may not be fragmented.
void write_ipv4(std::byte* header, const Path& path, uint8_t protocol) {
    store8(header, ipv4::kVersionAndLength);
    store8(header + ipv4::kTos, path.traffic_class);
    store16(header + ipv4::kFragment, ipv4::kDontFragment);
    store8(header + ipv4::kTtl, path.hop_limit);
    store8(header + ipv4::kProtocol, protocol);
    store32(header + ipv4::kSource, path.source.v4_value());
    store32(header + ipv4::kDestination, path.destination.v4_value());
}

void write_ipv6(std::byte* header, const Path& path, uint8_t protocol) {
    const uint32_t traffic_class = path.traffic_class;
    store32(header, (6U << 28) | (traffic_class << 20) | (path.flow_label & kFlowLabelMask));
    store8(header + ipv6::kNextHeader, protocol);
    store8(header + ipv6::kHopLimit, path.hop_limit);
    store_raw(header + ipv6::kSource, path.source);
    store_raw(header + ipv6::kDestination, path.destination);
}

uint16_t flow_source_port(uint32_t flow_label, uint32_t local_qp, uint32_t remote_qp) {
    uint64_t label = flow_label;
    if (label == 0) {
        label = uint64_t{local_qp} * remote_qp;
        label ^= label >> 20;
        label ^= label >> 40;
    }
    label &= kFlowLabelMask;
    return static_cast<uint16_t>(kFirstDynamicPort | (label ^ (label >> 14)));
}

Route::Route(const Path& path) {
    std::byte* at = bytes_.data();
    store_raw(at, path.destination_mac);
    store_raw(at + sizeof(Mac), path.source_mac);
    at += kEtherTypeOffset;
    if (path.vlan_tag != 0) {
        store16(at, kEtherTypeVlan);
        store16(at + sizeof(uint16_t), path.vlan_tag);
        at += kVlanTagSize;
    }
    const bool v4 = path.destination.is_v4();
    store16(at, v4 ? kEtherTypeIpv4 : kEtherTypeIpv6);
    at += sizeof(uint16_t);
    if (v4) {
        write_ipv4(at, path, kProtocolUdp);
        ipv4_sum_ = ipv4_header_sum(at);
        at += ipv4::kSize;
    } else {
        write_ipv6(at, path, kProtocolUdp);
        at += ipv6::kSize;
    }
    store16(at, path.source_port);
    store16(at + udp::kDestinationPort, path.destination_port);
    size_ = static_cast<uint16_t>(at + udp::kSize - bytes_.data());
}

void Route::set_ecn(uint8_t codepoint) {
    std::byte* network = &bytes_[network_offset(bytes_.data())];
    wire::set_ecn(network, codepoint);
    if (ipv4_sum_ != 0) {
        store16(network + ipv4::kChecksum, 0);
        ipv4_sum_ = ipv4_header_sum(network);
    }
}

}  // namespace ronic::wire
