#include "realtime/command.h"

#include <fcntl.h>
#include <fmt/core.h>

#include "realtime/channel.h"
#include "realtime/gauge.h"
#include "realtime/settings_loan.h"
#include "traffic/generator.h"

namespace ronic::realtime {
namespace {

constexpr Nanos kLookEvery = std::chrono::milliseconds(10);
constexpr Nanos kLinkPatience = std::chrono::seconds(3);
// For the last run, if its command has just been killed.
constexpr Nanos kTurnPatience = std::chrono::seconds(1);

// Where a NIC keeps its first address.
constexpr size_t kAddressGid = 1;

Greeting greeting_of(const shell::Daemon& daemon) {
    Greeting greeting{RONIC_VERSION};
    for (const nic::Nic* nic : daemon.nics) {
        greeting.nics.push_back(
            {nic->config().name, nic->gids()[kAddressGid].to_string(), nic->config().mtu});
    }
    return greeting;
}

config::Scenario scenario_in(const Script& script) {
    config::Files files{script.base};
    return config::read_scenario(script.scenario, files, script.seed);
}

class Performance {
public:
    Performance(const shell::Daemon& daemon, shell::LiveSettings& settings, const Channel& channel)
        : daemon_(daemon),
          channel_(channel),
          script_(channel.receive<Script>()),
          scenario_(scenario_in(script_)),
          cast_(scenario_),
          venue_{scenario_, script_, daemon.nics, daemon.traffic.ground()},
          loan_(settings) {}

    void run() {
        await_links();
        channel_.send(prepare());
        connect(channel_.receive<Wiring>());
        channel_.send(Moment{});
        channel_.send(play(channel_.receive<Moment>().at));
        // The QPs stay until every daemon has counted, which the hanging up says.
        try {
            channel_.receive<Moment>();
        } catch (const HungUp&) {
            players_.clear();
            loan_.give_back();
        }
    }

private:
    std::function<void()> check() const {
        return [this] { channel_.readable_by({}); };
    }

    template <typename Work>
    void blame(size_t group, const Work& work) const {
        config::blaming("", "workload." + scenario_.groups[group].name, work);
    }

    void await_links() const {
        const Instant deadline = time_now() + kLinkPatience;
        for (const workload::HostId host : cast_.hosts) {
            while (venue_.hosts().has(host) && !venue_.nic_of(host).link_up()) {
                if (time_now() > deadline) {
                    throw std::runtime_error(
                        fmt::format("the link of {} is down", venue_.nic_of(host).config().name));
                }
                channel_.readable_by(time_now() + kLookEvery);
            }
        }
    }

    Preparation prepare() {
        Preparation preparation = loan_.apply(venue_, cast_);
        preparation.wiring.resize(cast_.flows.size());
        const auto is_here = [&](const workload::FlowSpec& spec) {
            return venue_.hosts().has(spec.sender) || venue_.hosts().has(spec.receiver);
        };
        for (size_t group = 0; group < cast_.flows.size(); ++group) {
            if (std::ranges::any_of(cast_.flows[group], is_here)) {
                Player& player =
                    players_.try_emplace(group, venue_, group, cast_.flows[group]).first->second;
                blame(group, [&] { preparation.wiring[group] = player.make_qps(check()); });
            }
        }
        return preparation;
    }

    void connect(const Wiring& wiring) {
        for (auto& entry : players_) {
            blame(entry.first, [&] { entry.second.connect(wiring.at(entry.first), check()); });
        }
    }

    Findings play(Instant origin) {
        Gauge gauge(daemon_, venue_, cast_, origin);
        for (auto& [group, player] : players_) {
            player.start(origin);
        }
        const Instant give_up_at = scenario_.simulation.give_up_at;
        while (!ended() && gauge.now() < give_up_at) {
            watch(gauge);
        }
        Findings findings{.groups = std::vector<GroupFindings>(cast_.flows.size()),
                          .gave_up = !ended()};
        const Instant own_end = findings.gave_up ? give_up_at : last_event();
        channel_.send(Moment{own_end});
        while (!watch(gauge)) {
        }
        gauge.finish(channel_.receive<Moment>().at, own_end, findings);
        for (auto& [group, player] : players_) {
            findings.groups[group] = player.stop();
            gauge.add_delivery(player, findings.groups[group]);
        }
        return findings;
    }

    // Waits a little, and reads the gauge if it is time. Returns whether a message has come.
    bool watch(Gauge& gauge) const {
        const Instant now = gauge.now();
        const Nanos wait = std::min(now + kLookEvery, gauge.next_edge()) - now;
        const bool readable = channel_.readable_by(time_now() + wait);
        if (gauge.now() >= gauge.next_edge()) {
            gauge.read();
        }
        return readable;
    }

    bool ended() const {
        bool all = true;
        for (const auto& [group, player] : players_) {
            if (player.ended()) {
                player.throw_if_overrun();
            } else {
                all = false;
            }
        }
        return all;
    }

    Instant last_event() const {
        Instant last{};
        for (const auto& [group, player] : players_) {
            last = std::max(last, player.last_event());
        }
        return last;
    }

    const shell::Daemon& daemon_;
    const Channel& channel_;
    const Script script_;
    const config::Scenario scenario_;
    const Cast cast_;
    const Venue venue_;
    SettingsLoan loan_;
    std::map<size_t, Player> players_;  // By group. They go before the settings do.
};

shell::Answer serve_run(const shell::Daemon& daemon, shell::LiveSettings& settings,
                        std::timed_mutex& turn, const shell::Call& call) {
    if (!call.attachment) {
        throw std::runtime_error(
            "this is for `ronic experiment FILE.yaml --out DIR`; run that instead");
    }
    const std::unique_lock lock(turn, std::chrono::system_clock::now() + kTurnPatience);
    if (!lock) {
        throw std::runtime_error("another experiment is running there");
    }
    const Channel channel(Descriptor(checked(fcntl(*call.attachment, F_DUPFD_CLOEXEC, 0), "dup")),
                          [&] { call.pause(Nanos::zero()); });
    channel.send(greeting_of(daemon));
    Performance(daemon, settings, channel).run();
    return {};
}

}  // namespace

void add_experiment_command(shell::Table& table, const shell::Daemon& daemon,
                            shell::LiveSettings& settings) {
    const auto turn = std::make_shared<std::timed_mutex>();
    table.add({kExperimentCommand, "Take part in a run of `ronic experiment`, which sends it",
               [&daemon, &settings, turn](const shell::Call& call) {
                   return serve_run(daemon, settings, *turn, call);
               }});
}

}  // namespace ronic::realtime
