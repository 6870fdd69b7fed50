// The commands that show a NIC's stages at work.
#include <list>
#include <mutex>

#include "nic/pipeline.h"
#include "shell/commands.h"

namespace ronic::shell {
namespace {

using namespace std::chrono_literals;

constexpr uint64_t kSamples = 100;
constexpr Nanos kSampleGap = 2ms;

// The executor times a NIC's stages while this lives, and otherwise spends nothing on it.
class Measurement {
public:
    explicit Measurement(const nic::Nic& nic) : nic_(nic) { nic_.pipeline().time_stages(&loads_); }
    Measurement(const Measurement&) = delete;
    Measurement& operator=(const Measurement&) = delete;
    ~Measurement() { nic_.pipeline().time_stages(nullptr); }

    void sample() {
        const auto waiting = nic_.pipeline().waiting();
        for (size_t stage = 0; stage < nic::kStageCount; ++stage) {
            total_waiting_[stage] += waiting[stage];
            most_waiting_[stage] = std::max(most_waiting_[stage], waiting[stage]);
        }
    }

    void finish(Nanos took, std::vector<Record>& records) const {
        nic_.pipeline().time_stages(nullptr);
        for (size_t stage = 0; stage < nic::kStageCount; ++stage) {
            const dataplane::StageLoad& load = loads_[stage];
            records.push_back(
                {{"port", nic_.config().name},
                 {"stage", std::string(nic::kStageNames[stage])},
                 {"polls", load.polls},
                 {"busy_polls", load.busy_polls},
                 {"busy_cycles", load.busy_cycles},
                 {"idle_cycles", load.idle_cycles},
                 {"busy_share", std::chrono::duration<double>(load.busy_time) / took},
                 {"mean_waiting", static_cast<double>(total_waiting_[stage]) / kSamples},
                 {"most_waiting", most_waiting_[stage]}});
        }
    }

private:
    const nic::Nic& nic_;
    nic::PerStage<dataplane::StageLoad> loads_{};
    nic::PerStage<size_t> total_waiting_{};
    nic::PerStage<size_t> most_waiting_{};
};

Answer show_pipeline(const Daemon& daemon, const Call& call) {
    std::list<Measurement> measurements;
    const Instant start = std::chrono::steady_clock::now();
    for (const nic::Nic* nic : daemon.nics_named(call.optional(0))) {
        measurements.emplace_back(*nic);
    }
    for (uint64_t count = 0; count < kSamples; ++count) {
        call.pause(kSampleGap);
        std::ranges::for_each(measurements, &Measurement::sample);
    }
    std::vector<Record> records;
    for (const Measurement& measurement : measurements) {
        measurement.finish(std::chrono::steady_clock::now() - start, records);
    }
    return Answer::rows(std::move(records));
}

// The QPC cache's fields have no prefix.
void add_cache(Record& record, const std::string& prefix, const std::string& name,
               const cache::Shape& shape, const CounterValues& counters) {
    const uint64_t hits = counters.at(name + "_cache_hits");
    const uint64_t misses = counters.at(name + "_cache_misses");
    const auto accesses = static_cast<double>(hits + misses);
    record.push_back({prefix + "entries", uint64_t{shape.entries}});
    record.push_back({prefix + "ways", uint64_t{shape.ways}});
    record.push_back({prefix + "hits", hits});
    record.push_back({prefix + "misses", misses});
    record.push_back({prefix + "miss_share", accesses > 0 ? Cell(misses / accesses) : Cell()});
}

Record cache_of(const nic::Nic& nic) {
    const cache::Config& config = nic.config().cache;
    const CounterValues counters = nic.counters();
    Record record = {{"profile", nic.config().profile},
                     {"slowdown", config.slowdown},
                     {"miss_latency_ns", static_cast<uint64_t>(config.miss_latency.count())},
                     {"qps", counters.at("qps")}};
    add_cache(record, "", "qpc", config.contexts(), counters);
    const auto add_if_modelled = [&](const std::string& name, const cache::Shape& shape) {
        if (shape.entries != 0) {
            add_cache(record, name + "_", name, shape, counters);
        }
    };
    add_if_modelled("wqe", config.wqes);
    add_if_modelled("key", config.keys);
    add_if_modelled("translation", config.translations);
    return record;
}

Answer show_cache(const Daemon& daemon, const Call& call) {
    return by_nic(daemon.nics_named(call.optional(0)), cache_of);
}

}  // namespace

void add_pipeline_commands(Table& table, const Daemon& daemon) {
    table.add({"show cache [PORT]", "The caches: their shapes, hits and misses",
               daemon.bound(show_cache)});
    const auto one_at_a_time = std::make_shared<std::mutex>();
    table.add({"show pipeline [PORT]", "Each stage's cycles, and the depth of its channels",
               [&daemon, one_at_a_time](const Call& call) {
                   const std::scoped_lock lock(*one_at_a_time);
                   return show_pipeline(daemon, call);
               }});
}

}  // namespace ronic::shell
