// Ethernet and IP addresses. An IP address has the form of a RoCEv2 GID.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string>

namespace ronic::wire {

struct Mac {
    std::array<uint8_t, 6> bytes{};

    static std::optional<Mac> parse(const std::string& text);
    std::string to_string() const;
    bool is_multicast() const { return (bytes[0] & 1) != 0; }

    // The modified EUI-64: a node's GUID, and the low half of its link-local address.
    std::array<uint8_t, 8> eui64() const;

    bool operator==(const Mac& other) const { return std::memcmp(this, &other, sizeof other) == 0; }
    auto operator<=>(const Mac&) const = default;
};

// IPv4 is held as ::ffff:a.b.c.d.
struct IpAddress {
    std::array<uint8_t, 16> bytes{};

    static std::optional<IpAddress> parse(const std::string& text);
    static IpAddress link_local(const Mac& mac);
    static constexpr IpAddress v4(uint32_t value) {
        return {{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff, static_cast<uint8_t>(value >> 24),
                 static_cast<uint8_t>(value >> 16), static_cast<uint8_t>(value >> 8),
                 static_cast<uint8_t>(value)}};
    }

    std::string to_string() const;
    bool is_v4() const;
    bool is_link_local() const { return bytes[0] == 0xfe && (bytes[1] & 0xc0) == 0x80; }
    bool is_multicast() const { return is_v4() ? (bytes[12] >> 4) == 0xe : bytes[0] == 0xff; }
    // Neither a group, nor the broadcast address, nor unspecified.
    bool is_unicast() const {
        return !is_multicast() && *this != IpAddress{} && *this != v4(0) && *this != v4(UINT32_MAX);
    }
    uint32_t v4_value() const;

    // The MAC that a link-local address was formed from, if it was.
    std::optional<Mac> embedded_mac() const;

    // Spelt out because GCC calls memcmp for the default.
    bool operator==(const IpAddress& other) const {
        const auto mine = std::bit_cast<std::array<uint64_t, 2>>(bytes);
        const auto theirs = std::bit_cast<std::array<uint64_t, 2>>(other.bytes);
        return mine[0] == theirs[0] && mine[1] == theirs[1];
    }
    auto operator<=>(const IpAddress&) const = default;
};

// A locally administered MAC made of the address's last four bytes. Two ronic NICs that use such
// MACs find each other without asking.
Mac derived_mac(const IpAddress& address);

// The MAC of a multicast group (RFC 1112, RFC 2464).
Mac multicast_mac(const IpAddress& group);

}  // namespace ronic::wire
