#include "nic/keys.h"

#include <fmt/format.h>

#include "base/numbers.h"
#include "base/registry.h"
#include "cache/keys.h"
#include "cc/keys.h"
#include "config/document.h"
#include "config/parsers.h"
#include "nic/net/ethernet_frame.h"
#include "nic/strictness_keys.h"
#include "sched/keys.h"
#include "transport/keys.h"
#include "wire/psn.h"

namespace ronic::nic {
namespace {

using namespace config;
using namespace std::chrono_literals;

constexpr uint32_t kMaxOui = 0xffffff;
constexpr uint8_t kIpv4Bits = 32;
constexpr uint8_t kIpv6Bits = 128;

// The files of config/profiles.
struct Profile {
    const char* name;
    const char* yaml;
};

constexpr std::array kProfiles = {
#include <nic/profile_rows.inc>
};

// Programs go by it: perftest, for one, inlines nothing on a device that it does not know.
uint32_t part_id_of(std::string_view profile) {
    constexpr uint32_t kConnectX5 = 4119;
    constexpr uint32_t kConnectX6 = 4123;
    if (profile == "connectx5") {
        return kConnectX5;
    }
    return profile == "connectx6" ? kConnectX6 : Config{}.part_id;
}

void read_profile_sections(Section& keys, Config& config) {
    keys.nested("cache", config.cache, cache::read_cache);
    keys.nested("host", config.cache.host, cache::read_host_costs);
    keys.nested("transport", config.transport, transport::read_transport);
    keys.nested("scheduler", config.scheduler, sched::read_scheduler);
    keys.finish();
}

// Returns its name.
std::string read_built_in_profile(const Value& given, Config& config) {
    const Profile& profile = kProfiles.at(OneOf{names_in(kProfiles)}.index(given));
    const Node root = parse_file_text(profile.yaml, fmt::format("the profile {}", profile.name));
    Section keys(Value(root, "", given.context()));
    config.scheduler.credits = sched::Config{}.credits;
    config.scheduler.credits_were_given = false;
    read_profile_sections(keys, config);
    config.part_id = part_id_of(profile.name);
    return profile.name;
}

// It may start from one that is built in.
void read_profile_file(const Value& given, Config& config) {
    given.read_file([&](const std::string& path) {
        const Node root = parse_file(path);
        Section keys(Value(root, "", given.context()));
        if (const std::optional<Value> start = keys.find("profile")) {
            read_built_in_profile(*start, config);
        }
        read_profile_sections(keys, config);
    });
}

// Call it before the sections beside the key are read, so that they win over the profile.
void read_profile(Section& section, Config& config) {
    const uint32_t part_id = config.part_id;
    section.read("profile", config.profile, [&](const Value& given) -> std::string {
        const std::string& name = given.text("a profile's name, or the path of its YAML file");
        config.cache = {};
        if (!name.ends_with(".yaml") && !name.ends_with(".yml")) {
            return read_built_in_profile(given, config);
        }
        read_profile_file(given, config);
        return name;
    });
    if (section.whole().node().find("part_id") != nullptr) {
        config.part_id = part_id;  // It has been read already.
    }
}

void read_cm(Section& section, cm::Config& config) {
    section.read("response_timeout", config.response_timeout, Integer{1, cm::kLongestTimeout});
    section.read("retries", config.retries, Integer{0, cm::kMaxRetries});
    section.read("ack_timeout", config.ack_timeout, Integer{1, cm::kLongestTimeout});
}

void read_pfc(Section& section, PfcConfig& config) {
    section.read("enabled", config.enabled, boolean);
    section.read("xoff_kb", config.xoff_bytes, Kilobytes{});
    section.read("headroom_kb", config.headroom_bytes, Kilobytes{});
}

void read_priority(Section& section, PriorityTables& tables) {
    constexpr Integer kPriority{0, kPriorities - 1};
    const auto write = [](uint8_t priority) { return std::to_string(priority); };
    read_numbered(section, "dscp", 1, tables.by_dscp, kPriority, write);
    read_numbered(section, "service_level", 0, tables.by_service_level, kPriority, write);
}

void read_memory(Section& section, Config& config) {
    section.read("direct", config.direct_memory, boolean);
}

// Whole ones, so that a link cannot flap faster than a program can be told.
struct LinkPhase {
    Nanos operator()(const Value& value) const {
        return std::chrono::milliseconds(Integer{0, fault::kLongestLinkPhase / 1ms}(value));
    }
    static Written written(Nanos value) { return static_cast<uint64_t>(value / 1ms); }
};

// Nothing at all turns the capture off.
std::string capture_file(const Value& value) {
    return value.node().kind == Node::Kind::kEmpty ? "" : value.text("the path of a file");
}

void read_faults(Section& section, fault::Config& config) {
    section.read("seed", config.seed, Integer{0, UINT64_MAX});
    section.read("qp", config.qp, Integer{0, wire::kMask24});
    section.read("loss", config.loss, probability);
    section.read("corruption", config.corruption, probability);
    section.read("duplication", config.duplication, probability);
    section.read("reordering", config.reordering, probability);
    section.read("reordering_lag_us", config.reordering_lag, Duration{1us, fault::kLongestDelay});
    section.read("delay_us", config.delay, Duration{1us, fault::kLongestDelay});
    section.read("rate_gbps", config.rate, gigabits_per_second);
    section.read("drop_nth", config.drop_nth, list_of<uint64_t>(Integer{1, UINT64_MAX}));
    section.read("queue_packets", config.queue_packets,
                 Integer{fault::kLeastQueuePackets, fault::kMostQueuePackets});
    section.read("link_up_ms", config.link.up, LinkPhase{});
    section.read("link_down_ms", config.link.down, LinkPhase{});
    section.read("link_flaps", config.link.flaps, Integer{0, UINT32_MAX});
    section.read("qp_error_after", config.qp_error_after, Integer{0, UINT64_MAX});
}

void read_capture(Section& section, capture::Config& config) {
    section.read("file", config.file, capture_file);
    section.read("snap_bytes", config.snap_bytes, Integer{0, capture::kMostSnapBytes});
    section.read("qp", config.qp, Integer{0, wire::kMask24});
    section.read("buffer_mib", config.buffer_mib, Integer{1, capture::kMostBufferMib});
}

std::optional<wire::IpAddress> to_unicast(const std::string& text) {
    const std::optional<wire::IpAddress> address = wire::IpAddress::parse(text);
    return address && address->is_unicast() ? address : std::nullopt;
}

}  // namespace

void read_stage_sections(Section& section, Config& config) {
    read_profile(section, config);
    section.nested("scheduler", config.scheduler, sched::read_scheduler);
    section.nested("cache", config.cache, cache::read_cache);
    section.nested("host", config.cache.host, cache::read_host_costs);
    section.nested("transport", config.transport, transport::read_transport);
    section.nested("congestion", config.transport.congestion, cc::read_congestion);
    transport::check_delivery(section, config.transport);
    section.nested("extensions", config.transport.extensions, transport::read_extensions);
    section.nested("priority", config.priorities, read_priority);
    section.nested("pfc", config.pfc, read_pfc);
    section.nested("cm", config.cm, read_cm);
    section.nested("memory", config, read_memory);
    read_strictness_sections(section, config);
    section.nested("faults", config.faults, read_faults);
    section.nested("capture", config.capture, read_capture);
}

void read_link_keys(Section& section, Config& config) {
    section.read("vlan", config.vlan, Integer{0, net::kMaxVlanId});
    section.read("link_gbps", config.link_rate, gigabits_per_second);
    section.read("udp_port", config.udp_port, Integer{1, UINT16_MAX});
    read_identity_keys(section, config);
}

void read_identity_keys(Section& section, Config& config) {
    section.read("vendor_id", config.vendor_id, Integer{0, kMaxOui});
    section.read("part_id", config.part_id, Integer{0, UINT32_MAX});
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

InterfaceAddress interface_address(const Value& value) {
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

}  // namespace ronic::nic
