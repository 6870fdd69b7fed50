// What is measured of a group's traffic, and the metrics that are made of it.
#pragma once

#include <deque>
#include <span>

#include "lab/model.h"
#include "load/flow.h"
#include "transport/counters.h"

namespace ronic::lab {

// What no cache can hold yet when a message is posted, since it is the first to use it.
struct FirstUse {
    bool qps = false;
    bool senders_memory = false;
    bool receivers_memory = false;

    auto operator<=>(const FirstUse&) const = default;
};

struct MessageRecord {
    load::HostId sender = 0;
    load::HostId receiver = 0;
    uint8_t priority = 0;
    FirstUse first_use;
    uint64_t label = 0;
    uint64_t bytes = 0;
    Instant wanted{};
    Nanos idle{};               // Zero if it is not known.
    std::optional<Nanos> time;  // Nothing if it never finished.

    bool has_idle_time() const { return idle != Nanos::zero(); }
    bool has_slowdown() const { return time && has_idle_time(); }
    double slowdown() const { return static_cast<double>(time->count()) / idle.count(); }
};

// With no idle time, and with only its QPs' first use. Messages that were wanted at one instant
// are all first, or none is.
MessageRecord record_of(const load::Flow& flow, const load::Message& message,
                        std::optional<Nanos> time);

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

struct Job {
    Instant start{};
    Instant end{};
};

struct Measures {
    // The messages that were wanted in the measured time and completed, and all that did not
    // complete. A run in real time may have the records of only a sample.
    uint64_t timed = 0;
    uint64_t unfinished = 0;
    std::deque<MessageRecord> messages;
    bool has_jobs = false;
    std::vector<Job> jobs;  // Those that ended.
    // These are of the measured time.
    Delivery delivery;
    uint64_t completions = 0;
    std::vector<double> flow_rates;
    std::vector<load::PathStep> critical_path;  // Of the slowest of the jobs.

    // A flow's rate is over the part of its life that was measured.
    void add_rate(uint64_t bytes, Nanos measured_life);
    // All but the messages and the jobs.
    void add_counts(const Measures& other);
};

// The metrics of all of `parts` together. One that is undefined is NaN. What is unfinished counts
// as taking for ever, so a mean that includes it, or a percentile that falls on it, is undefined.
void add_metrics(const std::string& group, std::span<const Measures> parts, Nanos measured,
                 Outcome& outcome);
// Those that single messages give, from the records of such sizes. None if there are no records.
std::vector<Metric> metrics_of_sizes(const std::string& group, std::span<const Measures> parts,
                                     uint64_t least_bytes, uint64_t most_bytes);
void warn_of_unfinished(std::span<const Measures> groups, Outcome& outcome);
void warn_of_untimed(const std::string& name, const Measures& group, Outcome& outcome);

double microseconds(Nanos time);

}  // namespace ronic::lab
