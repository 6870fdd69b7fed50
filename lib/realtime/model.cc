#include "realtime/model.h"

#include <fmt/format.h>

#include <bit>
#include <list>

#include "config/load.h"
#include "realtime/cast.h"
#include "realtime/outcome.h"
#include "realtime/remarks.h"
#include "realtime/remote_daemon.h"

namespace ronic::realtime {
namespace {

// For every daemon to hear of the start before it comes.
constexpr Nanos kLeadTime = std::chrono::milliseconds(50);
constexpr uint32_t kLeastRoceMtu = 256;

// A NIC, as the host that it stands for.
struct Seat {
    NicCard nic;
    std::string socket;
};

std::vector<Seat> seats_at(const std::list<RemoteDaemon>& daemons) {
    std::vector<Seat> seats;
    for (const RemoteDaemon& daemon : daemons) {
        for (const NicCard& nic : daemon.nics()) {
            seats.push_back({nic, daemon.socket()});
        }
    }
    return seats;
}

std::list<RemoteDaemon> greet(const std::vector<std::string>& sockets,
                              const std::atomic<bool>& cancelled) {
    std::list<RemoteDaemon> daemons;
    for (const std::string& socket : sockets) {
        daemons.emplace_back(socket, cancelled);
    }
    return daemons;
}

// The next job starts when the last has ended everywhere, which no one daemon can see.
void refuse_split_repeats(const workload::Group& group,
                          const std::vector<workload::FlowSpec>& flows,
                          const std::vector<Seat>& seats) {
    const bool repeats = group.count.value_or(group.period != Nanos::zero() ? UINT64_MAX : 1) > 1;
    for (const workload::FlowSpec& spec : flows) {
        if (repeats && spec.tells_receiver &&
            seats[spec.sender].socket != seats[spec.receiver].socket) {
            throw std::runtime_error(
                fmt::format("workload.{}: a collective across daemons can have only one job; give "
                            "it `count: 1`, or keep its hosts in one daemon",
                            group.name));
        }
    }
}

void check_seating(const config::Scenario& scenario, const Cast& cast,
                   const std::vector<Seat>& seats) {
    const std::vector<std::string>& names = scenario.network.topology.names;
    std::map<std::string, workload::HostId> by_address;
    for (const workload::HostId host : cast.hosts) {
        if (host >= seats.size()) {
            throw std::runtime_error(fmt::format(
                "the workload needs {} NICs, for the hosts up to {}, and the daemons have {}; name "
                "more of them with --socket",
                *cast.hosts.rbegin() + 1, names[*cast.hosts.rbegin()], seats.size()));
        }
        const auto [other, fresh] = by_address.emplace(seats[host].nic.address, host);
        if (!fresh) {
            throw std::runtime_error(fmt::format("the NICs of {} and {} both have the address {}",
                                                 names[other->second], names[host], other->first));
        }
    }
    for (size_t group = 0; group < cast.flows.size(); ++group) {
        refuse_split_repeats(scenario.groups[group], cast.flows[group], seats);
    }
}

void merge_wiring(const Wiring& part, Wiring& whole) {
    whole.resize(part.size());
    for (size_t group = 0; group < part.size(); ++group) {
        const std::vector<FlowEnds>& known = part[group].items;
        whole[group].items.resize(std::max(whole[group].items.size(), known.size()));
        for (size_t flow = 0; flow < known.size(); ++flow) {
            FlowEnds& ends = whole[group].items[flow];
            const uint32_t sender_qp = std::max(ends.sender_qp, known[flow].sender_qp);
            ends = known[flow].receiver_qp != 0 ? known[flow] : ends;
            ends.sender_qp = sender_qp;
        }
    }
}

// Takes the daemons through one run, in step.
class Conductor {
public:
    Conductor(const experiment::Run& run, const std::vector<std::string>& sockets, bool own_daemon)
        : run_(run),
          own_daemon_(own_daemon),
          files_{std::filesystem::absolute(run.base)},
          scenario_(config::read_scenario(run.scenario, files_, run.seed)),
          cast_(scenario_),
          daemons_(greet(sockets, run.cancelled)),
          seats_(seats_at(daemons_)) {
        check_seating(scenario_, cast_, seats_);
    }

    experiment::Outcome conduct() {
        const std::vector<Preparation> preparations = prepare();
        RunFindings findings = play();
        findings.on_the_topology = preparations.front().has_the_topology;
        std::ranges::for_each(daemons_, &RemoteDaemon::finish);

        experiment::Outcome outcome = outcome_of(scenario_, findings, run_.folder);
        if (!own_daemon_) {
            outcome.notes.push_back(seating());
        }
        add_remarks(scenario_, preparations, path_mtu(), outcome);
        outcome.warnings.insert(outcome.warnings.end(), files_.notes.begin(), files_.notes.end());
        return outcome;
    }

private:
    std::vector<Preparation> prepare() {
        Script script{run_.scenario, files_.base, run_.seed, 0, {}, path_mtu()};
        for (const Seat& seat : seats_) {
            script.addresses.push_back(seat.nic.address);
        }
        for (RemoteDaemon& daemon : daemons_) {
            daemon.send(script);
            script.first_host += daemon.nics().size();
        }
        std::vector<Preparation> preparations;
        Wiring wiring;
        for (RemoteDaemon& daemon : daemons_) {
            preparations.push_back(daemon.receive<Preparation>());
            merge_wiring(preparations.back().wiring, wiring);
        }
        tell_all(wiring);
        latest_moment();
        return preparations;
    }

    RunFindings play() {
        tell_all(Moment{time_now() + kLeadTime});
        RunFindings findings{.end = latest_moment()};
        tell_all(Moment{findings.end});
        for (RemoteDaemon& daemon : daemons_) {
            findings.daemons.push_back(
                {own_daemon_ ? "the daemon" : daemon.socket(), daemon.receive<Findings>()});
        }
        return findings;
    }

    template <typename Message>
    void tell_all(const Message& message) {
        for (RemoteDaemon& daemon : daemons_) {
            daemon.send(message);
        }
    }

    Instant latest_moment() {
        Instant latest{};
        for (RemoteDaemon& daemon : daemons_) {
            latest = std::max(latest, daemon.receive<Moment>().at);
        }
        return latest;
    }

    uint32_t path_mtu() const {
        uint32_t mtu = std::max(std::bit_floor(scenario_.nics.front().mtu), kLeastRoceMtu);
        for (const workload::HostId host : cast_.hosts) {
            mtu = std::min(mtu, seats_[host].nic.mtu);
        }
        return mtu;
    }

    std::string seating() const {
        std::vector<std::string> seats;
        seats.reserve(cast_.hosts.size());
        for (const workload::HostId host : cast_.hosts) {
            seats.push_back(fmt::format("{} is {} of {}", scenario_.network.topology.names[host],
                                        seats_[host].nic.name, seats_[host].socket));
        }
        return fmt::to_string(fmt::join(seats, ", "));
    }

    const experiment::Run& run_;
    bool own_daemon_;
    config::Files files_;
    config::Scenario scenario_;
    Cast cast_;
    std::list<RemoteDaemon> daemons_;
    std::vector<Seat> seats_;
};

// A run that is cancelled has no outcome, and is no failure.
template <typename Conduct>
auto unless_cancelled(const Conduct& conduct) {
    return [conduct](const experiment::Run& run) {
        try {
            return conduct(run);
        } catch (const std::runtime_error&) {
            if (!run.cancelled) {
                throw;
            }
            return experiment::Outcome{};
        }
    };
}

}  // namespace

experiment::Model on_daemons(const std::vector<std::string>& sockets) {
    const std::atomic<bool> never = false;
    const auto check = [seats = seats_at(greet(sockets, never))](
                           const config::Node& root, const std::filesystem::path& base) {
        config::Files files{base};
        const config::Scenario scenario = config::read_scenario(root, files, 1);
        check_seating(scenario, Cast(scenario), seats);
        return files.read;
    };
    const auto conduct = [sockets](const experiment::Run& run) {
        return Conductor(run, sockets, false).conduct();
    };
    return {check, unless_cancelled(conduct), true};
}

experiment::Model on_own_daemons(const StartDaemon& start) {
    const auto check = [](const config::Node& root, const std::filesystem::path& base) {
        config::Files files{base};
        const Cast within_limits(config::read_scenario(root, files, 1));
        config::Files read_again{base};
        config::read_settings(root, {config::Clock::kReal, read_again});
        return files.read;
    };
    const auto conduct = [start](const experiment::Run& run) {
        const std::unique_ptr<OwnDaemon> daemon = start(run);
        return Conductor(run, {daemon->socket()}, true).conduct();
    };
    return {check, unless_cancelled(conduct), true};
}

}  // namespace ronic::realtime
