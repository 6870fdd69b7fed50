#include "lab/measures.h"

#include <algorithm>
#include <climits>
#include <cmath>
#include <limits>
#include <numeric>

namespace ronic::lab {
namespace {

constexpr double kForEver = std::numeric_limits<double>::infinity();

double ratio(double part, double whole) {
    return whole > 0 ? part / whole : NAN;
}

double mean(const std::vector<double>& values) {
    return ratio(std::accumulate(values.begin(), values.end(), 0.0), values.size());
}

// Element int(share * n) in order, as HPCC's scripts have it. It reorders.
double quantile(std::vector<double>& values, double share) {
    if (values.empty()) {
        return NAN;
    }
    const auto place = values.begin() + std::min<size_t>(share * values.size(), values.size() - 1);
    std::ranges::nth_element(values, place);
    return *place;
}

// Jain, Chiu and Hawe (1984).
double fairness(const std::vector<double>& rates) {
    const double sum = std::accumulate(rates.begin(), rates.end(), 0.0);
    return ratio(sum * sum,
                 rates.size() * std::inner_product(rates.begin(), rates.end(), rates.begin(), 0.0));
}

struct Samples {
    std::vector<double> times;
    std::vector<double> slowdowns;
    std::vector<double> jobs;

    void add(const MessageRecord& message) {
        times.push_back(message.time ? microseconds(*message.time) : kForEver);
        if (!message.time) {
            slowdowns.push_back(kForEver);
        } else if (message.has_slowdown()) {
            slowdowns.push_back(message.slowdown());
        }
    }

    void add(const Measures& part) {
        for (const MessageRecord& message : part.messages) {
            add(message);
        }
        for (const Job& job : part.jobs) {
            jobs.push_back(microseconds(job.end - job.start));
        }
        if (part.has_jobs && part.unfinished != 0) {
            jobs.push_back(kForEver);
        }
    }
};

// Appends to a group's metrics. What is infinite is undefined.
struct MetricList {
    const std::string& group;
    std::vector<Metric>& metrics;

    void operator()(const char* name, double value) const {
        metrics.push_back({group, name, std::isfinite(value) ? value : NAN});
    }
};

// The samples may lack some of the messages that are unfinished.
void add_times(Samples& samples, uint64_t unfinished, const MetricList& add) {
    add("mean_us", unfinished == 0 ? mean(samples.times) : kForEver);
    add("p50_us", quantile(samples.times, 0.5));
    add("p99_us", quantile(samples.times, 0.99));
    add("p999_us", quantile(samples.times, 0.999));
    add("mean_slowdown", unfinished == 0 ? mean(samples.slowdowns) : kForEver);
    add("p50_slowdown", quantile(samples.slowdowns, 0.5));
    add("p95_slowdown", quantile(samples.slowdowns, 0.95));
    add("p99_slowdown", quantile(samples.slowdowns, 0.99));
    add("p999_slowdown", quantile(samples.slowdowns, 0.999));
}

}  // namespace

MessageRecord record_of(const load::Flow& flow, const load::Message& message,
                        std::optional<Nanos> time) {
    return {.sender = flow.spec.sender,
            .receiver = flow.spec.receiver,
            .priority = flow.spec.priority,
            .first_use = {.qps = message.wanted == flow.first_post},
            .label = flow.spec.label,
            .bytes = message.bytes,
            .wanted = message.wanted,
            .time = time};
}

void Measures::add_rate(uint64_t bytes, Nanos measured_life) {
    if (measured_life > Nanos::zero()) {
        flow_rates.push_back(static_cast<double>(bytes) / measured_life.count());
    }
}

void Measures::add_counts(const Measures& other) {
    timed += other.timed;
    unfinished += other.unfinished;
    delivery += other.delivery;
    completions += other.completions;
    flow_rates.insert(flow_rates.end(), other.flow_rates.begin(), other.flow_rates.end());
}

Delivery& Delivery::operator+=(const Delivery& other) {
    bytes += other.bytes;
    data_packets += other.data_packets;
    marked_ce += other.marked_ce;
    marked_ue += other.marked_ue;
    return *this;
}

Delivery Delivery::operator-(const Delivery& other) const {
    // A QP that fails forgets the packets that came before their turn.
    return {bytes - std::min(bytes, other.bytes), data_packets - other.data_packets,
            marked_ce - other.marked_ce, marked_ue - other.marked_ue};
}

Delivery arrivals_in(const transport::QpCounters& counters) {
    // Only for the places of two counters among a QP's.
    static const transport::Counters names;
    return {0, counters.rx_data_packets,
            counters.by_index[names.np_ecn_marked_roce_packets.index()],
            counters.by_index[names.np_ue_marked_roce_packets.index()]};
}

double microseconds(Nanos time) {
    return std::chrono::duration<double, std::micro>(time).count();
}

void add_metrics(const std::string& group, std::span<const Measures> parts, Nanos measured,
                 Outcome& outcome) {
    Measures all;
    Samples samples;
    for (const Measures& part : parts) {
        all.add_counts(part);
        samples.add(part);
    }
    const MetricList add{group, outcome.metrics};
    add("gbps", ratio(static_cast<double>(all.delivery.bytes) * CHAR_BIT, measured.count()));
    add("mops", ratio(all.completions, microseconds(measured)));
    add("messages", all.timed);
    add_times(samples, all.unfinished, add);
    add("jct_us", mean(samples.jobs));
    add("jain", fairness(all.flow_rates));
    add("ce_share", ratio(all.delivery.marked_ce, all.delivery.data_packets));
    add("ue_share", ratio(all.delivery.marked_ue, all.delivery.data_packets));
    add("unfinished", all.unfinished);
}

std::vector<Metric> metrics_of_sizes(const std::string& group, std::span<const Measures> parts,
                                     uint64_t least_bytes, uint64_t most_bytes) {
    Samples samples;
    std::vector<double> rates;
    for (const Measures& part : parts) {
        for (const MessageRecord& message : part.messages) {
            if (message.bytes < least_bytes || message.bytes > most_bytes) {
                continue;
            }
            samples.add(message);
            const double bits = static_cast<double>(message.bytes) * CHAR_BIT;
            rates.push_back(message.time ? ratio(bits, message.time->count()) : 0);
        }
    }
    std::vector<Metric> metrics;
    if (!rates.empty()) {
        const MetricList add{group, metrics};
        const uint64_t unfinished = std::ranges::count(samples.times, kForEver);
        add("messages", rates.size() - unfinished);
        add("message_gbps", mean(rates));
        add_times(samples, unfinished, add);
        add("unfinished", unfinished);
    }
    return metrics;
}

void warn_of_unfinished(std::span<const Measures> groups, Outcome& outcome) {
    uint64_t unfinished = 0;
    for (const Measures& group : groups) {
        unfinished += group.unfinished;
    }
    outcome.warn_if(unfinished != 0, "{} messages are UNFINISHED", unfinished);
}

void warn_of_untimed(const std::string& name, const Measures& group, Outcome& outcome) {
    const bool has_messages = group.timed + group.unfinished != 0;
    outcome.warn_if(!has_messages,
                    "no message of {} began in the measured time, so it has no times or slowdowns",
                    name);
    outcome.warn_if(has_messages && group.has_jobs && group.jobs.empty() && group.unfinished == 0,
                    "{} has no jct_us, since none of its jobs starts between warmup and duration",
                    name);
}

}  // namespace ronic::lab
