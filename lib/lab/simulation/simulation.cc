#include "lab/simulation/simulation.h"

#include <algorithm>
#include <climits>

#include "fabric/deadlock.h"
#include "failure/schedule.h"
#include "lab/critical_path_file.h"
#include "lab/flows_file.h"
#include "lab/sizes_file.h"
#include "lab/totals.h"
#include "nic/link_mtu.h"
#include "nic/pipeline.h"

namespace ronic::lab {
namespace {

CounterValues sum_of_nics(const std::deque<Host>& hosts) {
    CounterValues sum;
    for (const Host& host : hosts) {
        add_counters(sum, host.nic().counters());
    }
    return sum;
}

// An ACK's report has a bit for each packet of the window, so a wide one needs more room.
size_t buffer_capacity(const Scenario& scenario) {
    const nic::Config& first = scenario.nics.front();
    if (first.transport.framing.payload) {
        return dataplane::kPacketCapacity + first.mtu - std::min(first.mtu, nic::kMostRoceMtu);
    }
    const uint32_t usual = transport::Config{}.window_packets;
    const bool wide = std::ranges::any_of(scenario.nics, [usual](const nic::Config& nic) {
        return nic.transport.window_packets > usual;
    });
    return sim::HeapPool::kHeadersOnly + (wide ? wire::kSelectiveWindow / CHAR_BIT : 0);
}

size_t host_islands(const fabric::Topology& topology) {
    return divide_up(topology.hosts, topology.nics_per_host);
}

Nanos step_for(const fabric::Topology& topology) {
    Nanos step = std::chrono::microseconds(1);
    for (const fabric::Link& link : topology.links) {
        step = std::min(step, link.cable.delay);
    }
    return std::max(step, Nanos(1));
}

// Both ends of a captured link write to one file.
sim::Islands::Setup islands_for(const Scenario& scenario, size_t threads) {
    const fabric::Topology& topology = scenario.network.topology;
    return {.count = host_islands(topology) + topology.switches(),
            .step = step_for(topology),
            .buffer_capacity = buffer_capacity(scenario),
            .threads = scenario.simulation.captured_links.empty() ? threads : 1};
}

Host::Needs needs_of(const std::vector<load::Group>& groups) {
    Host::Needs needs;
    for (const load::Group& group : groups) {
        needs.largest_message = std::max(needs.largest_message, group.largest_message());
        // A burst of packets and a burst of timers may each complete whole queues, of both kinds.
        const uint64_t deep_queues =
            std::min<uint64_t>(group.senders.size() * group.qps, 2 * dataplane::kBurst);
        needs.completions += 2 * std::max(deep_queues * group.depth, 4 * dataplane::kBurst);
    }
    return needs;
}

}  // namespace

Simulation::Simulation(const Scenario& scenario, const std::filesystem::path& folder,
                       size_t threads)
    : scenario_(scenario),
      settings_(scenario.simulation),
      folder_(folder),
      measures_(scenario.groups.size()),
      islands_(islands_for(scenario, threads)),
      network_(scenario.network,
               [this](fabric::NodeId node) -> sim::HeapPool& {
                   return islands_.pool_of(island_of(node));
               }),
      idle_times_(scenario),
      captures_(settings_, network_, folder),
      queues_(network_),
      links_(network_),
      sample_interval_(
          islands_.end_of_step(Instant(settings_.sample_interval)).time_since_epoch()) {
    add_network();
    // A watchdog ends every deadlock by itself.
    if (scenario.network.switches.watchdog.enabled()) {
        next_deadlock_check_ = kNever;
    }
    add_hosts();
    add_failures();
    const SimulatedGroup::Surroundings surroundings{scenario,    idle_times_, hosts_,
                                                    host_links_, measures_,   open_flows_};
    while (groups_.size() < scenario.groups.size()) {
        islands_.common().add(groups_.emplace_back(groups_.size(), surroundings));
    }
    series_.emplace(folder / "series.csv", settings_, network_, groups_);
}

size_t Simulation::island_of(fabric::NodeId node) const {
    const fabric::Topology& topology = scenario_.network.topology;
    return topology.is_host(node) ? node / topology.nics_per_host
                                  : host_islands(topology) + (node - topology.hosts);
}

void Simulation::add_network() {
    islands_.common().add(network_.rerouter());
    const fabric::Topology& topology = scenario_.network.topology;
    for (fabric::NodeId node = topology.hosts; node < topology.nodes(); ++node) {
        for (dataplane::Stage* stage : network_.stages_of(node)) {
            islands_.island(island_of(node)).add(*stage);
        }
    }
    if (islands_.are_few()) {
        return;
    }
    for (fabric::NodeId node = 0; node < topology.nodes(); ++node) {
        islands_.add_prefetch(island_of(node), [this, node] { network_.prefetch(node); });
    }
    for (const fabric::Network::Place& place : network_.places()) {
        place.end->hand_over_by(islands_.handover_of(island_of(place.node)), island_of(place.peer));
    }
}

void Simulation::add_hosts() {
    const Host::Needs needs = needs_of(scenario_.groups);
    const fabric::Topology& topology = scenario_.network.topology;
    for (fabric::NodeId node = 0; node < topology.hosts; ++node) {
        add_host(hosts_, scenario_.nics[node], network_.port_of(node), island_of(node), needs);
        nic::Pipeline& pipeline = hosts_.back().nic().pipeline();
        islands_.add_prefetch(island_of(node), [&pipeline] { pipeline.prefetch(); });
    }
    for (size_t island = 0; topology.host_link && island < host_islands(topology); ++island) {
        const auto add_end = [&](std::deque<Host>& ends, const nic::Config& nic,
                                 dataplane::Port& port) {
            add_host(ends, nic, port, island, needs);
        };
        host_links_.emplace_back(scenario_, island * topology.nics_per_host,
                                 islands_.pool_of(island), islands_.island(island), add_end);
    }
}

void Simulation::add_host(std::deque<Host>& hosts, nic::Config nic, dataplane::Port& port,
                          size_t island, const Host::Needs& needs) {
    const auto on_completion = [this](const host::Completion& completion, Instant now) {
        groups_[SimulatedGroup::group_of(completion)].complete(completion, now);
    };
    const auto log = [this, island](std::string_view line) { failure_log_.add(island, line); };
    sim::Executor& executor = islands_.island(island);
    nic.frugal = true;
    nic.transport.congestion.breach_throws = true;
    const nic::Surroundings surroundings{port, islands_.pool_of(island), executor, log};
    hosts.emplace_back(nic, surroundings, executor, needs, on_completion);
}

void Simulation::add_failures() {
    std::vector<nic::Nic*> nics;
    nics.reserve(hosts_.size());
    for (Host& host : hosts_) {
        nics.push_back(&host.nic());
    }
    const auto at_network = [this](const auto& change) { change(network_); };
    failure::Schedule(std::move(nics), at_network).add(scenario_.failures);
}

bool Simulation::busy() const {
    return std::ranges::any_of(groups_, &SimulatedGroup::busy);
}

bool Simulation::ended() const {
    return std::ranges::all_of(groups_, &SimulatedGroup::ended);
}

Outcome Simulation::run(const std::atomic<bool>& cancelled) {
    observe(islands_.now());
    while (!ended() && !deadlocked_ && islands_.now() < settings_.give_up_at && !cancelled) {
        islands_.step(next_stop());
        failure_log_.end_step(outcome_);
        captures_.write_step();
        observe(islands_.now());
    }
    const Instant end = end_time();
    outcome_.warn_if(!ended() && !deadlocked_, "the traffic had not ended at the time limit, {} ms",
                     microseconds(end.time_since_epoch()) / 1e3);
    stop_measuring(settings_.end != kNever ? settings_.end : end);
    std::ranges::for_each(groups_, &SimulatedGroup::abandon);
    series_->close();
    captures_.close();
    write_flows(folder_, scenario_, measures_);
    write_sizes(folder_, scenario_, measures_);
    write_critical_paths(folder_, scenario_, measures_);
    summarize(end);
    return outcome_;
}

Instant Simulation::end_time() const {
    if (!ended()) {
        return islands_.now();
    }
    return std::ranges::max_element(groups_, {}, &SimulatedGroup::last_event)->last_event();
}

// Nothing is watched while no message is under way. Samples are taken where steps end anyway, so
// watching changes nothing.
Instant Simulation::next_stop() const {
    const Instant start = measured_from_ ? kNever : settings_.warmup;
    const Instant end = measured_until_ ? kNever : settings_.end;
    return std::min(
        {start, end, settings_.give_up_at, next_series_, busy() ? next_sample_ : kNever});
}

void Simulation::observe(Instant now) {
    if (!measured_from_ && now >= settings_.warmup) {
        start_measuring(now);
    }
    if (now >= settings_.end) {
        stop_measuring(now);
    }
    if (now >= next_sample_) {
        if (now == next_sample_) {
            islands_.share_out(std::bind_front(&QueueSampler::sample, &queues_));
        }
        next_sample_ = now + sample_interval_ - ((now - next_sample_) % sample_interval_);
    }
    if (now == next_series_) {
        series_->sample(now);
        next_series_ = kNever;
        outcome_.warn_if(
            series_->full(),
            "series.csv ends at {} us, at its limit of {} rows; raise simulation.series_us",
            microseconds(now.time_since_epoch()), kMaxSeriesRows);
    }
    if (next_series_ == kNever && !series_->full() && busy()) {
        series_->start_interval(now);
        next_series_ = islands_.end_of_step(now + series_->interval());
    }
    if (now >= next_deadlock_check_) {
        next_deadlock_check_ = now + (settings_.deadlock_after / 4);
        if (const auto cycle = find_deadlock(network_, now - settings_.deadlock_after)) {
            deadlocked_ = true;
            outcome_.warnings.push_back(fmt::format("PFC DEADLOCK, found at {} us: {}",
                                                    microseconds(now.time_since_epoch()), *cycle));
        }
    }
}

void Simulation::start_measuring(Instant now) {
    measured_from_ = now;
    counters_before_ = sum_of_nics(hosts_);
    links_.start(now);
    next_sample_ = islands_.end_of_step(now);
    for (SimulatedGroup& group : groups_) {
        group.start_measuring(now);
    }
}

void Simulation::stop_measuring(Instant now) {
    if (measured_until_) {
        return;
    }
    measured_until_ = now;
    counters_after_ = sum_of_nics(hosts_);
    if (!measured_from_) {
        links_.start(now);
    }
    links_.stop(now);
    next_sample_ = kNever;
    for (SimulatedGroup& group : groups_) {
        group.stop_measuring(now);
    }
}

void Simulation::summarize(Instant end) {
    const Nanos measured = *measured_until_ - measured_from_.value_or(*measured_until_);
    add_metrics("all", measures_, measured, outcome_);
    outcome_.add("queue_p99_kb", queues_.highest_p99_bytes(measured / sample_interval_) / 1e3);
    outcome_.add("queue_max_kb", queues_.most_bytes() / 1e3);
    links_.write(folder_, measured);
    links_.add_metrics(measured, outcome_);
    outcome_.add("end_us", microseconds(end.time_since_epoch()));
    outcome_.add("deadlock", deadlocked_ ? 1 : 0);
    add_totals(sum_of_nics(hosts_), counters_of(network_), outcome_);
    const CounterValues& before = measured_from_ ? counters_before_ : counters_after_;
    add_miss_shares(rise_between(before, counters_after_), outcome_);
    for (const SimulatedGroup& group : groups_) {
        add_metrics(group.name(), {&group.measures(), 1}, measured, outcome_);
        warn_of_untimed(group.name(), group.measures(), outcome_);
    }
    warn_of_unfinished(measures_, outcome_);
}

}  // namespace ronic::lab
