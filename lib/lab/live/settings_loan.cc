#include "lab/live/settings_loan.h"

#include <fmt/core.h>

#include <climits>

#include "config/document.h"
#include "daemon/settings/settings.h"

namespace ronic::lab {
namespace {

using Texts = std::map<std::string, std::string>;  // Values by their keys.

constexpr const char* kUnset = "unset";

// A limit on the rate makes up as much time as its queue holds, as tx does on a paced link.
constexpr std::chrono::duration<double> kLimiterQueueTime = std::chrono::microseconds(200);
constexpr uint32_t kLeastLimiterQueue = 4;

Texts texts_of(const config::Listing& listing) {
    Texts texts;
    for (const config::Listed& entry : listing) {
        texts[entry.key] =
            std::visit([](const auto& value) { return fmt::format("{}", value); }, entry.value);
    }
    return texts;
}

// Its addresses and its port are the daemon's own business, and so is its capture.
Texts stage_settings(nic::Config nic) {
    nic.addresses.clear();
    nic.capture = {};
    return texts_of(daemon::list_nic({std::move(nic), nic::FabricPort{}}));
}

std::vector<Difference> differences_between(const Texts& found, const Texts& wanted,
                                            const std::string& owner) {
    const auto value_in = [](const Texts& texts, const std::string& key) {
        return texts.contains(key) ? texts.at(key) : kUnset;
    };
    Texts both = found;
    both.insert(wanted.begin(), wanted.end());
    std::vector<Difference> differences;
    for (const auto& [key, value] : both) {
        if (value_in(found, key) != value_in(wanted, key)) {
            differences.push_back({owner, key, value_in(found, key), value_in(wanted, key)});
        }
    }
    return differences;
}

const config::Node* node_at(const config::Node& root, std::string_view key) {
    const size_t dot = key.find('.');
    const config::Node* child = root.find(key.substr(0, dot));
    return child == nullptr || dot == std::string_view::npos ? child
                                                             : node_at(*child, key.substr(dot + 1));
}

// A NIC's own pacing is fixed at its start, but the fault injector's bottleneck can stand in.
void limit_rate(nic::Config& wanted) {
    fault::Config& faults = wanted.faults;
    const uint64_t rate = wanted.link_rate.bits_per_second;
    wanted.transport.congestion.line_rate = wanted.link_rate;
    if (!faults.affects_frames()) {
        const double frames = rate * kLimiterQueueTime.count() / CHAR_BIT / wanted.mtu;
        faults.queue_packets =
            std::min(std::max<double>(frames, kLeastLimiterQueue), 1.0 * faults.queue_packets);
    }
    if (faults.rate.unlimited() || faults.rate.bits_per_second > rate) {
        faults.rate = wanted.link_rate;
    }
}

nic::Config fitted_to(const nic::Config& running, nic::Config wanted) {
    // Only virtual time does without it.
    if (Nanos& slack = wanted.transport.congestion.pacing_slack; slack == Nanos::zero()) {
        slack = running.transport.congestion.pacing_slack;
    }
    if (!wanted.scheduler.credits_were_given) {
        wanted.scheduler.credits = std::min(running.scheduler.credits, sched::Config{}.credits);
    }
    // Behind a daemon's switches a NIC has more headroom, for the lcore's lateness.
    if (running.switched) {
        wanted.pfc.headroom_bytes = std::max(wanted.pfc.headroom_bytes, running.pfc.headroom_bytes);
    }
    if (running.link_rate.unlimited()) {
        limit_rate(wanted);
    }
    return wanted;
}

std::string gbps_text(BitRate rate) {
    return fmt::format("{}", rate.bits_per_second / 1e9);
}

// Of the daemon's own keys, those that the scenario gives. Its switches have all of theirs.
std::vector<Difference> daemon_differences(const daemon::Settings& found,
                                           const RunRequest& request) {
    config::Files files{request.base};
    const daemon::Settings wanted =
        daemon::read_settings(request.scenario, {daemon::Clock::kVirtual, files, request.seed});
    std::vector<Difference> differences = differences_between(
        texts_of(daemon::list_daemon(found)), texts_of(daemon::list_daemon(wanted)), "the daemon");
    std::erase_if(differences, [&](const Difference& difference) {
        const std::string& key = difference.key;
        if (key == "topology" || key.starts_with("switch.")) {
            return !found.fabric;
        }
        return key == "seed" || node_at(request.scenario, key) == nullptr;
    });
    return differences;
}

bool same_topology(const fabric::Topology& one, const fabric::Topology& other) {
    const auto parts_of = [](const fabric::Link& link) {
        const fabric::Cable& cable = link.cable;
        return std::tuple(link.a, link.b, cable.rate, cable.delay, cable.loss, cable.cut_at);
    };
    return one.hosts == other.hosts &&
           std::ranges::equal(one.links, other.links, {}, parts_of, parts_of);
}

}  // namespace

SettingsLoan::~SettingsLoan() {
    try {
        give_back();
    } catch (const std::exception& error) {
        std::fprintf(stderr, "ronic: an experiment's settings stay: %s\n", error.what());
    }
}

Findings SettingsLoan::apply(const RunContext& context) {
    const daemon::Settings found = settings_.in_force();
    Findings findings{.differences = daemon_differences(found, context.request),
                      .has_network = found.fabric.has_value(),
                      .has_the_topology =
                          found.fabric && context.request.first_host == 0 &&
                          same_topology(found.fabric->topology, context.scenario.network.topology)};
    if (findings.has_the_topology) {
        std::erase_if(findings.differences,
                      [](const Difference& difference) { return difference.key == "topology"; });
    }
    for (const load::HostId host : context.hosts()) {
        const std::string& name = context.scenario.network.topology.names[host];
        const nic::Config& running = context.nic_of(host).config();
        const nic::Config& wanted = context.scenario.nics[host];
        if (!running.link_rate.unlimited() && running.link_rate != wanted.link_rate) {
            findings.differences.push_back(
                {name, "link_gbps", gbps_text(running.link_rate), gbps_text(wanted.link_rate)});
        }
        apply_to_nic(host - context.request.first_host, fitted_to(running, wanted), name,
                     findings.differences);
    }
    return findings;
}

// One key can change what others stand at, as a preset does, so it takes a second pass.
void SettingsLoan::apply_to_nic(size_t nic, const nic::Config& wanted, const std::string& host,
                                std::vector<Difference>& differences) {
    const auto still_different = [&] {
        return differences_between(stage_settings(settings_.in_force().nics[nic].nic),
                                   stage_settings(wanted), host);
    };
    const std::string prefix = fmt::format("nics.{}.", settings_.in_force().nics[nic].nic.name);
    const std::vector<Difference> at_first = still_different();
    std::vector<Difference> left = at_first;
    for (int pass = 0; pass < 2 && !left.empty(); ++pass) {
        for (const Difference& difference : left) {
            if (difference.wanted == kUnset) {
                hand_down(difference.key);
                try_change(prefix + difference.key, std::nullopt);
            } else {
                try_change(prefix + difference.key, difference.wanted);
            }
        }
        left = still_different();
    }
    for (Difference difference : at_first) {
        if (std::ranges::count(left, difference.key, &Difference::key) == 0) {
            difference.applied = true;
            differences.push_back(std::move(difference));
        }
    }
    differences.insert(differences.end(), left.begin(), left.end());
}

// A key that stands at the top level can be unset for one NIC only once each has its own copy.
void SettingsLoan::hand_down(const std::string& key) {
    const daemon::Settings found = settings_.in_force();
    const config::Node* shared = node_at(found.given, key);
    if (shared == nullptr) {
        return;
    }
    for (const auto& each : found.nics) {
        const std::string own_key = fmt::format("nics.{}.{}", each.nic.name, key);
        if (node_at(found.given, own_key) == nullptr) {
            try_change(own_key, config::yaml_text(*shared));
        }
    }
    try_change(key, std::nullopt);
}

// What was not given is taken out again, so that a later `set` of the top level reaches the NIC.
void SettingsLoan::try_change(const std::string& key, const std::optional<std::string>& value) {
    const config::Node given = settings_.in_force().given;
    const config::Node* before = node_at(given, key);
    try {
        settings_.change({value ? key + "=" + *value : key});
    } catch (const std::runtime_error&) {
        // It stays different, and is named as such.
        return;
    }
    undoings_.push_back(before != nullptr ? key + "=" + config::yaml_text(*before) : key);
}

void SettingsLoan::give_back() {
    if (const std::vector<std::string> undoings = std::exchange(undoings_, {}); !undoings.empty()) {
        settings_.change({undoings.rbegin(), undoings.rend()});
    }
}

}  // namespace ronic::lab
