// What is measured of a group's traffic, and the metrics that are made of it.
#pragma once

#include <deque>
#include <optional>

#include "experiment/model.h"
#include "transport/counters.h"
#include "workload/group.h"

namespace ronic::experiment {

struct MessageRecord {
    workload::HostId sender = 0;
    workload::HostId receiver = 0;
    uint8_t priority = 0;
    uint64_t label = 0;
    uint64_t bytes = 0;
    Instant wanted{};
    Nanos idle{};               // Zero if the network is not known.
    std::optional<Nanos> time;  // Nothing if it never finished.

    bool has_idle_time() const { return idle != Nanos::zero(); }
    bool has_slowdown() const { return time && has_idle_time(); }
    double slowdown() const { return static_cast<double>(time->count()) / idle.count(); }
};

// It only rises.
struct Delivery {
    uint64_t bytes = 0;
    uint64_t data_packets = 0;
    uint64_t marked_ce = 0;
    uint64_t marked_ue = 0;

    Delivery& operator+=(const Delivery& other);
    Delivery operator-(const Delivery& other) const;
};

// The packets that have come to a QP, and none of the bytes.
Delivery arrivals_in(const transport::QpCounters& counters);

struct Measures {
    // Of the messages that were wanted in the measured time, and of every one left unfinished.
    std::deque<MessageRecord> messages;
    std::vector<Nanos> jobs;
    // These are of the measured time.
    Delivery delivery;
    uint64_t completions = 0;
    std::vector<double> flow_rates;
};

// The metrics of all of `parts` together.
std::vector<Metric> metrics_of(const std::string& group, const std::vector<const Measures*>& parts,
                               Nanos measured);

// Element int(share * n) in order, as HPCC's scripts have it; zero if there is none. It reorders.
double quantile(std::vector<double>& values, double share);

double microseconds(Nanos time);

}  // namespace ronic::experiment
