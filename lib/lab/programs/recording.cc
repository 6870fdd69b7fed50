#include "lab/programs/recording.h"

#include <climits>

#include "lab/flows_file.h"
#include "lab/sizes_file.h"
#include "lab/totals.h"

namespace ronic::lab {
namespace {

using namespace std::chrono_literals;

// Of the queues and pauses, while anything happens in the network.
constexpr Nanos kRecordingInterval = 1us;
// The interval of series.csv doubles now and then, so that the file stays small.
constexpr Nanos kFirstSeriesInterval = 10us;
constexpr uint64_t kSeriesPointsBeforeDoubling = 500;

const std::filesystem::path& usable_folder(const Recording::Options& options) {
    if (Store::has_results(options.folder) && !options.overwrite) {
        throw config::Error(
            options.folder.string(), "",
            "holds results; choose another --out, or replace them with --overwrite");
    }
    std::error_code error;
    if (create_directories(options.folder, error); error) {
        throw std::system_error(error, options.folder.string() + ": cannot be made a folder");
    }
    return options.folder;
}

}  // namespace

Recording::Recording(const Options& options, const daemon::Settings& settings,
                     const fabric::Network& network, std::vector<nic::Nic*> nics)
    : options_(options),
      plan_(settings.given, {.seed = settings.seed}),
      network_(network),
      nics_(std::move(nics)),
      draft_(usable_folder(options)),
      timeline_(draft_.get() / "timeline.json"),
      series_(draft_.get() / "series.csv", {"time_us", "kind", "name", "value"}),
      requests_(nics_, timeline_),
      ports_(network, timeline_),
      queues_(network),
      links_(network),
      series_interval_(kFirstSeriesInterval) {
    const fabric::Topology& topology = network.config().topology;
    for (fabric::NodeId node = 0; node < topology.nodes(); ++node) {
        timeline_.name_node(
            node, topology.is_host(node) ? nics_[node]->config().name : topology.names[node]);
    }
}

void Recording::sample(Instant now) {
    next_sample_ = now + kRecordingInterval;
    ++samples_;
    ports_.sample(now);
    queues_.sample(/*part=*/0, /*parts=*/1);
    if (now >= last_series_ + series_interval_) {
        write_series(now);
    }
}

void Recording::write_series(Instant now) {
    const double time = microseconds(now.time_since_epoch());
    const Nanos interval = now - std::exchange(last_series_, now);
    for (size_t group = 0; group < RequestLog::kGroups.size(); ++group) {
        if (const uint64_t bytes = requests_.groups()[group].delivery.bytes; bytes != 0) {
            const double more = bytes - std::exchange(bytes_in_series_[group], bytes);
            series_.row(time, "group_gbps", RequestLog::kGroups[group],
                        more * CHAR_BIT / interval.count());
        }
    }
    for (const fabric::Network::Place& place : network_.places()) {
        if (place.port != nullptr && place.port->queued_bytes() != 0) {
            series_.row(time, "queue_kb", network_.name_of(place),
                        place.port->queued_bytes() / 1e3);
        }
    }
    if (++series_points_ % kSeriesPointsBeforeDoubling == 0) {
        series_interval_ *= 2;
    }
}

Outcome Recording::summarize(Instant end) const {
    Outcome outcome;
    const auto& groups = requests_.groups();
    add_metrics("all", groups, requests_.busy_time(), outcome);
    outcome.add("queue_p99_kb", queues_.highest_p99_bytes(samples_) / 1e3);
    outcome.add("queue_max_kb", queues_.most_bytes() / 1e3);
    links_.add_metrics(requests_.busy_time(), outcome);
    outcome.add("end_us", microseconds(end.time_since_epoch()));
    CounterValues counters;
    for (const nic::Nic* nic : nics_) {
        add_counters(counters, nic->counters());
    }
    add_totals(counters, counters_of(network_), outcome);
    add_miss_shares(counters, outcome);
    for (size_t group = 0; group < groups.size(); ++group) {
        if (!groups[group].messages.empty()) {
            add_metrics(RequestLog::kGroups[group], {&groups[group], 1}, requests_.busy_time(),
                        outcome);
        }
    }
    warn_of_unfinished(groups, outcome);
    outcome.warn_if(timeline_.full(), "timeline.json ends early, at its limit of {} events",
                    Timeline::kMostEvents);
    return outcome;
}

void Recording::finish(Instant end) {
    requests_.finish();
    ports_.finish(end);
    timeline_.close();
    series_.close();
    const std::vector<std::string> names(RequestLog::kGroups.begin(), RequestLog::kGroups.end());
    write_flows(draft_.get(), network_.config().topology.names, names, requests_.groups());
    write_sizes(draft_.get(), SimulationSettings{}.size_classes, names, requests_.groups());
    links_.stop(end);
    links_.write(draft_.get(), requests_.busy_time());

    const Identity identity{options_.name, options_.version,
                            fingerprint_of(plan_, options_.version + " run", false, {})};
    Store store(options_.folder, plan_, identity, options_.overwrite);
    store.forget({0});
    store.produce(0, [&](const std::filesystem::path& folder) {
        rename(draft_.get(), folder);
        return summarize(end);
    });
    store.refresh_results();
}

}  // namespace ronic::lab
