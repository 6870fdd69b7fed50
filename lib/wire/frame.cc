#include "wire/frame.h"

namespace ronic::wire {
namespace {

// What an IP header says of the UDP datagram behind it.
struct Datagram {
    size_t offset = 0;  // Zero if there is none.
    size_t size = 0;
    bool header_sound = false;
};

Datagram find_in_ipv4(ConstBytes packet) {
    if (packet.size() < ipv4::kSize + udp::kSize) {
        return {};
    }
    const std::byte* header = packet.data();
    if (load8(header) != ipv4::kVersionAndLength ||
        load8(header + ipv4::kProtocol) != kProtocolUdp ||
        (load16(header + ipv4::kFragment) & ipv4::kMoreFragmentsAndOffset) != 0) {
        return {};
    }
    const size_t length = load16(header + ipv4::kLength);
    const bool sound = length >= ipv4::kSize && ipv4_checksum_holds(header);
    return {ipv4::kSize, length - ipv4::kSize, sound};
}

Datagram find_in_ipv6(ConstBytes packet) {
    const std::byte* header = packet.data();
    if (packet.size() < ipv6::kSize + udp::kSize || ip_version(header) != 6 ||
        load8(header + ipv6::kNextHeader) != kProtocolUdp) {
        return {};
    }
    return {ipv6::kSize, load16(header + ipv6::kPayloadLength), true};
}

}  // namespace

[[gnu::flatten]] ParseResult Frame::parse(ConstBytes bytes, uint16_t udp_port, size_t omitted) {
    if (bytes.size() < kEthernetSize + kVlanTagSize) {
        return ParseResult::kNotRoce;
    }
    const size_t network = network_offset(bytes.data());
    start_ = bytes.data();
    network_ = static_cast<uint8_t>(network);
    const ConstBytes packet = bytes.subspan(network);
    const uint16_t ether_type = load16(packet.data() - sizeof(uint16_t));
    Datagram datagram;
    if (ether_type == kEtherTypeIpv4) {
        datagram = find_in_ipv4(packet);
    } else if (ether_type == kEtherTypeIpv6) {
        datagram = find_in_ipv6(packet);
    }
    const std::byte* udp_header = packet.data() + datagram.offset;
    if (datagram.offset == 0 || load16(udp_header + udp::kDestinationPort) != udp_port) {
        return ParseResult::kNotRoce;
    }
    if (!datagram.header_sound || datagram.size > packet.size() + omitted - datagram.offset ||
        datagram.size != load16(udp_header + udp::kLength) ||
        datagram.size < udp::kSize + kBthSize + kIcrcSize) {
        return ParseResult::kMalformed;
    }
    bth_ = static_cast<uint8_t>(network + datagram.offset + udp::kSize);
    trailer_ = static_cast<uint16_t>(network + datagram.offset + datagram.size - omitted);
    trailer_size_ = static_cast<uint8_t>(std::min<size_t>(bytes.size() - trailer_, UINT8_MAX));
    return parse_transport(udp_header + udp::kSize, datagram.size - udp::kSize - kIcrcSize);
}

// `size` runs from the BTH to the last pad byte.
ParseResult Frame::parse_transport(const std::byte* bth, size_t size) {
    const OpcodeInfo opcode_info = kOpcodes[load8(bth)];
    const size_t headers = opcode_info.known() ? opcode_info.headers_size : kBthSize;
    const uint8_t version = load8(bth + 1) & 0x0f;
    const size_t pad_size = pad();
    if (version != 0 || size % 4 != 0 || size < headers + pad_size) {
        return ParseResult::kMalformed;
    }
    payload_ = static_cast<uint8_t>(bth_ + headers);
    payload_size_ = static_cast<uint16_t>(size - headers - pad_size);
    if (!opcode_info.known()) {
        return ParseResult::kUnknownOpcode;
    }
    const bool stray_payload = payload_size_ != 0 && !opcode_info.has(kPayload);
    return stray_payload ? parse_report() : ParseResult::kOk;
}

// A report counts as a header, so that nothing takes its ACK for data.
[[gnu::noinline]] ParseResult Frame::parse_report() {
    if (operation_of(opcode()) != Operation::kAcknowledge || !selective() || pad() != 0 ||
        payload_size_ < kLeastReportSize || payload_size_ > kMaxReportSize) {
        return ParseResult::kMalformed;
    }
    payload_ = static_cast<uint8_t>(payload_ + payload_size_);
    payload_size_ = 0;
    return ParseResult::kOk;
}

Frame Frame::in_copy(const std::byte* copy) const {
    Frame frame = *this;
    frame.start_ = copy;
    frame.trailer_size_ = 0;
    return frame;
}

}  // namespace ronic::wire
