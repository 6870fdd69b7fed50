#include "lab/live/outcome.h"

#include <climits>
#include <cmath>

#include "lab/csv.h"
#include "lab/live/message_log.h"
#include "lab/simulation/idle_time.h"
#include "lab/sizes_file.h"
#include "lab/totals.h"

namespace ronic::lab {
namespace {

// A run in which an lcore was behind for more of the measured time than this is flagged.
constexpr double kMostBehindShare = 0.05;

// One group, from all the daemons that ran it.
using Shares = std::vector<const GroupFindings*>;

Shares shares_of(const std::vector<Findings>& daemons, size_t group) {
    Shares shares;
    for (const Findings& daemon : daemons) {
        if (daemon.groups.contains(group)) {
            shares.push_back(&daemon.groups.at(group));
        }
    }
    return shares;
}

// The least share of its messages that any daemon kept of any group.
double sampled_share(const std::vector<Findings>& daemons) {
    double least = 1;
    for (const Findings& daemon : daemons) {
        for (const auto& [index, group] : daemon.groups) {
            if (const double all = group.measures.timed + group.measures.unfinished; all != 0) {
                least = std::min(least, group.sample.size() / all);
            }
        }
    }
    return least;
}

// A job ends with the last daemon's part of it, and not at all if any part does not.
std::vector<Job> whole_jobs(const Shares& shares) {
    std::map<Instant, std::vector<Instant>> parts;
    for (const GroupFindings* share : shares) {
        for (const Job& job : share->measures.jobs) {
            parts[job.start].push_back(job.end);
        }
    }
    std::vector<Job> jobs;
    for (const auto& [start, ends] : parts) {
        if (ends.size() == shares.size()) {
            jobs.push_back({start, std::ranges::max(ends)});
        }
    }
    return jobs;
}

// Every sample is thinned to `kept` of the messages, so that they can be pooled.
Measures measures_of(const load::Group& group, const Shares& shares, double kept) {
    Measures measures{.has_jobs = load::pattern_named(group.pattern).has_jobs,
                      .jobs = whole_jobs(shares)};
    Random random(1);
    for (const GroupFindings* share : shares) {
        const double wanted = kept * (share->measures.timed + share->measures.unfinished);
        std::ranges::copy_if(
            share->sample, std::back_inserter(measures.messages),
            [&](const auto&) { return random.fraction() * share->sample.size() < wanted; });
        measures.add_counts(share->measures);
    }
    std::ranges::stable_sort(measures.messages, {}, &MessageRecord::wanted);
    return measures;
}

void add_idle_times(const Scenario& scenario, std::vector<Measures>& groups) {
    IdleTimes idle_times(scenario);
    for (size_t group = 0; group < groups.size(); ++group) {
        const load::Operation operation = scenario.groups[group].operation;
        for (MessageRecord& message : groups[group].messages) {
            message.idle = idle_times.of(
                idle_times.route(message.sender, message.receiver, operation), message);
        }
    }
}

void write_series(const Scenario& scenario, const std::vector<Findings>& daemons,
                  const std::filesystem::path& file) {
    const Nanos interval = series_interval(scenario.simulation);
    CsvWriter table(file, {"time_us", "kind", "name", "value"});
    for (size_t group = 0; group < scenario.groups.size(); ++group) {
        const Shares shares = shares_of(daemons, group);
        for (size_t place = 0; Instant(place * interval) <= daemons.front().end; ++place) {
            double bits = 0;
            for (const GroupFindings* share : shares) {
                const std::vector<uint64_t>& bytes = share->completed_bytes;
                bits += place < bytes.size() ? bytes[place] * CHAR_BIT : 0;
            }
            table.row(microseconds((place + 1) * interval), "group_gbps",
                      scenario.groups[group].name, std::round(bits / interval.count() * 1e3) / 1e3);
        }
    }
    table.close();
}

void add_lag(const std::vector<Findings>& daemons, Nanos measured, Outcome& outcome) {
    const auto share_of = [&](std::chrono::duration<double> time) {
        return measured == Nanos::zero() ? 0 : std::min(time / measured, 1.0);
    };
    double most_behind = 0;
    Nanos longest_lag{};
    for (const Findings& daemon : daemons) {
        const double behind = share_of(daemon.behind);
        outcome.warn_if(
            behind > kMostBehindShare,
            "an lcore of {} FELL BEHIND for {:.0f}% of the measured time, by up to {:.0f} "
            "us, so this run measures the CPU; slow the links, or give it a core of its own",
            daemon.name, behind * 100, microseconds(daemon.longest_lag));
        outcome.warn_if(share_of(daemon.reading_delay) > kMostBehindShare,
                        "the counters of {} were read {:.0f} us late, so goodputs are of another "
                        "stretch than the measured one; lengthen the duration",
                        daemon.name, microseconds(daemon.reading_delay));
        outcome.warn_if(daemon.gave_up, "the traffic of {} had not ended at the time limit",
                        daemon.name);
        most_behind = std::max(most_behind, behind);
        longest_lag = std::max(longest_lag, daemon.longest_lag);
    }
    outcome.add("fell_behind", most_behind > kMostBehindShare ? 1 : 0);
    outcome.add("behind_share", most_behind);
    outcome.add("longest_lag_us", microseconds(longest_lag));
    outcome.add("end_us", microseconds(daemons.front().end.time_since_epoch()));
}

void add_counted(const std::vector<Findings>& daemons, Outcome& outcome) {
    Findings sum;
    for (const Findings& daemon : daemons) {
        add_counters(sum.nics, daemon.nics);
        add_counters(sum.network, daemon.network);
        add_counters(sum.nics_measured, daemon.nics_measured);
    }
    if (!sum.nics.empty()) {
        add_totals(sum.nics, sum.network, outcome);
        const uint64_t discards = sum.nics.at("port_xmit_discards");
        outcome.warn_if(discards != 0, "{} frames were DROPPED by full or dead ports", discards);
        add_miss_shares(sum.nics_measured, outcome);
    }
}

void warn_of_failure(const std::string& group, const Shares& shares, Outcome& outcome) {
    for (const GroupFindings* share : shares) {
        if (!share->failure.empty()) {
            outcome.warnings.push_back(fmt::format(
                "a QP of {} failed with {}; the daemon's log says why", group, share->failure));
            return;
        }
    }
}

}  // namespace

Outcome outcome_of(const Scenario& scenario, const std::vector<Findings>& daemons,
                   const std::filesystem::path& folder) {
    const double kept = sampled_share(daemons);
    std::vector<Measures> groups(scenario.groups.size());
    for (size_t group = 0; group < groups.size(); ++group) {
        groups[group] = measures_of(scenario.groups[group], shares_of(daemons, group), kept);
    }
    // Idle times are known only if the frames crossed the scenario's own topology.
    const bool has_slowdowns = daemons.front().has_the_topology;
    if (has_slowdowns) {
        add_idle_times(scenario, groups);
    }
    write_flows(folder, scenario, groups);
    write_sizes(folder, scenario, groups);
    write_series(scenario, daemons, folder / "series.csv");

    const SimulationSettings& settings = scenario.simulation;
    const Instant until = settings.end != kNever ? settings.end : daemons.front().end;
    const Nanos measured = std::max(until - settings.warmup, Nanos::zero());
    Outcome outcome;
    add_metrics("all", groups, measured, outcome);
    warn_of_unfinished(groups, outcome);
    add_lag(daemons, measured, outcome);
    add_counted(daemons, outcome);
    for (size_t group = 0; group < groups.size(); ++group) {
        const std::string& name = scenario.groups[group].name;
        add_metrics(name, {&groups[group], 1}, measured, outcome);
        warn_of_failure(name, shares_of(daemons, group), outcome);
        warn_of_untimed(name, groups[group], outcome);
    }
    std::erase_if(outcome.metrics, [&](const Metric& metric) {
        return !has_slowdowns && metric.name.ends_with("_slowdown");
    });
    if (kept < 1) {
        outcome.notes.emplace_back("times are of a random sample of the messages");
    }
    return outcome;
}

}  // namespace ronic::lab
