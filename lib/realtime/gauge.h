// Reads a daemon's counters, its QPs' and its lcores' lags at the edges of the measured time.
#pragma once

#include "realtime/cast.h"
#include "realtime/player.h"
#include "shell/daemon.h"

namespace ronic::realtime {

// For the control path. Times are the scenario's.
class Gauge {
public:
    // It is made before the run begins, at `origin`.
    Gauge(const shell::Daemon& daemon, const Venue& venue, const Cast& cast, Instant origin);

    Instant now() const;
    // When read() has a reading to take.
    Instant next_edge() const;
    void read();

    // Once all traffic has ended, as it did at `end`, and as the daemon's own did at `own_end`.
    void finish(Instant end, Instant own_end, Findings& findings);
    // After that.
    void add_delivery(const Player& player, GroupFindings& findings) const;

private:
    struct Reading {
        Instant at{};
        CounterValues nics;
        // By host and QP.
        std::map<std::pair<workload::HostId, uint32_t>, experiment::Delivery> qps;
    };

    Reading take_reading(Instant edge) const;
    CounterValues nic_counters() const;
    CounterValues network_counters() const;
    void take_lags();
    experiment::Delivery rise(workload::HostId host, const traffic::Endpoint::Queue& queue) const;

    const shell::Daemon& daemon_;
    Venue venue_;
    const config::SimulationSettings& settings_;
    const std::set<workload::HostId>& hosts_;
    Nanos origin_;
    CounterValues nics_at_start_;
    CounterValues network_at_start_;
    std::optional<Reading> first_;
    std::optional<Reading> second_;
    Instant until_{};  // The end of the measured time.
    Nanos behind_{};
    Nanos longest_lag_{};
};

}  // namespace ronic::realtime
