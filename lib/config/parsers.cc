#include "config/parsers.h"

#include <fmt/format.h>

#include <cmath>

#include "base/numbers.h"

namespace ronic::config {
namespace {

constexpr double kLeastGbps = 1e-6;
constexpr double kMostGbps = 1e4;
constexpr uint8_t kIpv4Bits = 32;
constexpr uint8_t kIpv6Bits = 128;

double number_up_to(const Value& value, double most, std::string_view expected) {
    const std::optional<double> number = to_number<double>(value.text(expected));
    if (!number || !(*number >= 0 && *number <= most)) {
        value.mismatch(expected);
    }
    return *number;
}

std::optional<wire::IpAddress> to_unicast(const std::string& text) {
    const std::optional<wire::IpAddress> address = wire::IpAddress::parse(text);
    return address && address->is_unicast() ? address : std::nullopt;
}

}  // namespace

uint64_t Integer::operator()(const Value& value) const {
    const std::string expected = fmt::format("a whole number from {} to {}", least, most);
    const std::string_view text = value.text(expected);
    const std::optional<uint64_t> number = same_word(text.substr(0, 2), "0x")
                                               ? to_number<uint64_t>(text.substr(2), 16)
                                               : to_number<uint64_t>(text);
    if (!number || *number < least || *number > most) {
        value.mismatch(expected);
    }
    return *number;
}

uint64_t Integer::of_name(const Value& entry) const {
    const Node name{
        .kind = Node::Kind::kScalar, .origin = entry.node().origin, .text = entry.node().name};
    return (*this)(Value(name, entry.key()));
}

double Number::operator()(const Value& value) const {
    const std::string expected = fmt::format("a number from {} to {}", least, most);
    const double number = number_up_to(value, most, expected);
    if (number < least) {
        value.mismatch(expected);
    }
    return number;
}

uint64_t Kilobytes::operator()(const Value& value) const {
    constexpr double kMost = 1e8;
    return std::llround(Number{0, kMost}(value)*std::kilo::num);
}

Nanos Duration::operator()(const Value& value) const {
    const auto in_units = [&](Nanos time) {
        return static_cast<double>(time.count()) / unit.count();
    };
    return Nanos(std::llround(Number{in_units(least), in_units(most)}(value)*unit.count()));
}

Nanos time_with_unit(const Value& value) {
    constexpr std::string_view kExpected =
        "a time of at most an hour with its unit, such as 2ms or 500us";
    constexpr std::array<std::pair<std::string_view, double>, 5> kUnits = {
        {{"ns", 1}, {"us", 1e3}, {"\u00b5s", 1e3}, {"ms", 1e6}, {"s", 1e9}}};
    constexpr double kMostNanos = 3600e9;
    std::string text = value.text(kExpected);
    std::erase(text, ' ');
    for (const auto& [name, nanos] : kUnits) {
        const size_t digits = text.size() - std::min(text.size(), name.size());
        const std::optional<double> number = to_number<double>(text.substr(0, digits));
        if (same_word(text.substr(digits), name) && number && *number >= 0 &&
            *number * nanos <= kMostNanos) {
            return Nanos(std::llround(*number * nanos));
        }
    }
    if (text != "0") {
        value.mismatch(kExpected);
    }
    return {};
}

size_t OneOf::index(const Value& value) const {
    const std::string expected = fmt::format("one of {}", fmt::to_string(fmt::join(words, ", ")));
    const std::string& text = value.text(expected);
    const auto found =
        std::ranges::find_if(words, [&](const std::string& word) { return same_word(word, text); });
    if (found == words.end()) {
        value.mismatch(expected);
    }
    return found - words.begin();
}

bool boolean(const Value& value) {
    return OneOf{{"true", "false", "yes", "no", "on", "off"}}.index(value) % 2 == 0;
}

double probability(const Value& value) {
    return number_up_to(value, 1, "a probability from 0 to 1, such as 0.05 for 5%");
}

BitRate gigabits_per_second(const Value& value) {
    const std::string expected =
        fmt::format("a number from {:f} to {}, or 0 for no limit", kLeastGbps, kMostGbps);
    const double gbps = number_up_to(value, kMostGbps, expected);
    if (gbps != 0 && gbps < kLeastGbps) {
        value.mismatch(expected);
    }
    return {static_cast<uint64_t>(std::llround(gbps * std::giga::num))};
}

BitRate limited_gigabits_per_second(const Value& value) {
    return {
        static_cast<uint64_t>(std::llround(Number{kLeastGbps, kMostGbps}(value)*std::giga::num))};
}

std::string listening_address(const Value& value) {
    constexpr std::string_view kExpected = "an address and a port, such as 127.0.0.1:9791";
    const std::string& text = value.text(kExpected);
    const size_t colon = text.rfind(':');
    std::string host = text.substr(0, colon);
    if (host.starts_with('[') && host.ends_with(']')) {
        host = host.substr(1, host.size() - 2);
    }
    if (!wire::IpAddress::parse(host) ||
        to_number<uint16_t>(text.substr(colon + 1)).value_or(0) == 0) {
        value.mismatch(kExpected);
    }
    return text;
}

wire::Mac unicast_mac(const Value& value) {
    constexpr std::string_view kExpected = "a unicast MAC address such as 02:00:00:00:00:01";
    const std::optional<wire::Mac> mac = wire::Mac::parse(value.text(kExpected));
    if (!mac || mac->is_multicast() || *mac == wire::Mac{}) {
        value.mismatch(kExpected);
    }
    return *mac;
}

wire::IpAddress unicast_address(const Value& value) {
    constexpr std::string_view kExpected = "a unicast address such as 10.0.0.1 or fd00::1";
    const std::optional<wire::IpAddress> address = to_unicast(value.text(kExpected));
    if (!address) {
        value.mismatch(kExpected);
    }
    return *address;
}

nic::InterfaceAddress interface_address(const Value& value) {
    constexpr std::string_view kExpected = "a unicast address such as 10.0.0.1/24 or fd00::1/64";
    const std::string& text = value.text(kExpected);
    const size_t slash = text.find('/');
    const std::optional<wire::IpAddress> address = to_unicast(text.substr(0, slash));
    if (!address) {
        value.mismatch(kExpected);
    }
    const uint8_t bits = address->is_v4() ? kIpv4Bits : kIpv6Bits;
    const std::optional<uint8_t> prefix =
        slash == std::string::npos ? bits : to_number<uint8_t>(text.substr(slash + 1));
    if (!prefix || *prefix > bits) {
        value.mismatch(fmt::format("a prefix length from 0 to {} after the slash", bits));
    }
    return {*address, *prefix};
}

}  // namespace ronic::config
