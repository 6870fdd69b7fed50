// A run's figures are true, or else undefined.
#include <fmt/format.h>
#include <rapidcheck/gtest.h>

#include <cmath>

#include "base/random.h"
#include "lab/live/message_log.h"
#include "test/lab/simulation/simulated.h"

namespace ronic::lab {
namespace {

constexpr std::array kOperations = {"write", "read", "send"};

bool warns_of(const Simulated& run, const std::string& words) {
    return run.warnings().find(words) != std::string::npos;
}

// The times and values of one kind of row.
std::vector<std::pair<double, double>> series_of(const Simulated& run, const std::string& kind) {
    std::vector<std::pair<double, double>> samples;
    for (const std::vector<std::string>& row : split_csv(run.series)) {
        if (row.size() == 4 && row[1] == kind) {
            samples.emplace_back(std::stod(row[0]), std::stod(row[3]));
        }
    }
    return samples;
}

TEST(Figures, AnIncastUnderDcqcnEndsSoonAfterItsRatesRecover) {
    const std::string text = R"(
topology: {type: star, hosts: 9}
congestion: {controller: dcqcn}
workload: {g: {pattern: incast, senders: 1-8, receivers: 0, size: 2000000}}
)";
    EXPECT_LT(Simulated(text)("jct_us"), 3000);
    EXPECT_LT(Simulated(text, {"workload.g.op=read", "workload.g.senders=0",
                               "workload.g.receivers=1-8", "workload.g.pattern=stream",
                               "workload.g.qps=8", "workload.g.count=1"})("end_us"),
              3000);
}

TEST(Figures, AJobThatNeverEndsHasNoTime) {
    for (const char* pattern : {"ring_allreduce", "all_to_all", "incast"}) {
        const Simulated run(
            "topology: {type: star, hosts: 3, links: [{from: h2, to: s0, cut_at_us: 150}]}\n"
            "simulation: {ack_timeout: 4}",
            {fmt::format("workload.g={{pattern: {}, size: 9000, count: 5, period_us: 100}}",
                         pattern)});
        EXPECT_GT(run("messages"), 0) << pattern;
        for (const char* metric : {"jct_us", "mean_us", "p99_us", "p99_slowdown"}) {
            EXPECT_TRUE(std::isnan(run(metric)) && std::isnan(run(metric, "g")))
                << pattern << " " << metric;
        }
    }
}

TEST(Figures, AnUnfinishedMessageRanksLastAndSpoilsNoOtherGroupsJob) {
    const Simulated run(R"(
topology: {type: star, hosts: 5, links: [{from: h4, to: s0, loss: 1}]}
simulation: {ack_timeout: 4}
workload:
  job: {pattern: incast, senders: 2, receivers: 3, size: 1000}
  flows:
    pattern: list
    flows: [{from: 0, to: 1, size: 1}, {from: 1, to: 0, size: 100000}, {from: 4, to: 0, size: 1}]
)");
    EXPECT_EQ(run("messages", "flows"), 2);
    EXPECT_GT(run("p50_us", "flows"), 12);
    EXPECT_TRUE(std::isnan(run("p99_us", "flows")));
    EXPECT_EQ(run("jct_us"), run("p50_us", "job"));
}

TEST(Figures, WithNothingToMeasureTheyAreUndefinedAndCountsAreZero) {
    const Simulated run(R"(
duration: 1us
topology: {type: star, hosts: 2}
workload: {rare: {pattern: poisson, load: 0.0001, size: 1000000}}
)");
    for (const char* metric : {"mean_us", "p50_us", "p99_us", "p50_slowdown", "p95_slowdown",
                               "p99_slowdown", "jct_us", "jain", "ce_share", "qpc_miss_share"}) {
        EXPECT_TRUE(std::isnan(run(metric))) << metric;
    }
    EXPECT_EQ(run("messages") + run("gbps") + run("unfinished") + run("drops"), 0);
}

// A link of 100 Gb/s and 10 us holds 30 full frames, and the other way two ACKs for each message.
TEST(Figures, TheFramesOnALinkAreLostWhenItIsCut) {
    const Simulated run(R"(
duration: 200us
simulation: {ack_timeout: 6}
topology:
  type: links
  links:
    - {from: h0, to: a}
    - {from: a, to: b, delay_us: 10, cut_at_us: 100}
    - {from: a, to: around}
    - {from: around, to: b}
    - {from: b, to: h1}
workload: {g: {pattern: stream, senders: 0, receivers: 1, size: 100000, depth: 16}}
)");
    EXPECT_NEAR(run("drops"), 30 + 3, 4);
    EXPECT_GE(run("retransmissions"), 30);
    EXPECT_EQ(run("unfinished"), 0);
}

TEST(Figures, InAnIdleNetworkNothingIsSlowedDownUnderAnyProfile) {
    constexpr std::array kNics = {"profile=connectx6", "nics.ronic1.profile=connectx6",
                                  "cache={miss_latency_ns: 900, pcie: {latency_ns: 70, gbps: 20}}"};
    constexpr std::array kTopologies = {"pair", "star, hosts: 2",
                                        "dumbbell, hosts: 2, fabric_gbps: 10"};
    constexpr std::array kPatterns = {"stream, senders: 0, receivers: 1, depth: 1, count: 4",
                                      "incast, senders: 0, receivers: 1, period_us: 999, count: 4"};
    for (uint64_t seed = 0; seed < 27; ++seed) {
        Random random(seed);
        const std::string text = fmt::format(
            "topology: {{type: {}, delay_us: {}}}\nworkload: {{g: {{pattern: {}, op: {}, size: "
            "{}}}}}",
            kTopologies[seed % 3], 0.01 * (1 + random.below(200)), kPatterns[random.below(2)],
            kOperations[seed / 3 % 3], uint64_t{8} << random.below(16));
        const Simulated run(text, {kNics[seed / 9]});
        const auto rows = split_csv(run.flows);
        ASSERT_EQ(rows.size(), 5U);
        for (const std::vector<std::string>& row : std::span(rows).subspan(1)) {
            EXPECT_NEAR(std::stod(row.back()), 1, 0.005) << kNics[seed / 9] << "\n" << text;
        }
    }
}

TEST(Figures, MissesThatOtherTrafficCausesAreASlowdown) {
    const Simulated run(R"(
profile: connectx6
warmup: 100us
duration: 200us
topology: {type: pair}
workload: {g: {pattern: stream, senders: 0, receivers: 1, size: 8, qps: 512, depth: 1}}
)");
    EXPECT_GT(run("p50_slowdown"), 2);
}

TEST(Figures, SlowdownIsOverThePathWithTheLeastDelay) {
    const std::string text = R"(
topology: {type: leaf_spine, leaves: 2, spines: 2, hosts_per_leaf: 1, links: [{from: spine0, to: leaf1, delay_us: 50, gbps: 400}]}
workload: {g: {pattern: incast, senders: 0, receivers: 1, size: 1000}}
)";
    double least = INFINITY;
    for (uint64_t seed = 1; seed < 20; ++seed) {
        least = std::min(least, Simulated(text, {}, seed)("p50_slowdown"));
    }
    EXPECT_NEAR(least, 1, 0.001);
}

RC_GTEST_PROP(Figures, PlottedGoodputIsWithinTheLinkAndAddsUpToThePayload, (uint64_t seed)) {
    Random random(seed);
    const uint64_t gbps = 1 + random.below(100);
    const uint64_t size = 1 + random.below(300'000);
    const uint64_t interval_us = 1 + random.below(10);
    // Longer than both messages take at the switch, or waiting there would use up the retries.
    const unsigned ack_timeout = gbps < 10 ? 11 : 7;
    const std::string text = fmt::format(
        "topology: {{type: star, hosts: 3, link_gbps: {}, loss: {}}}\n"
        "extensions: {{selective: {{enabled: {}}}}}\n"
        "simulation: {{series_us: {}, ack_timeout: {}}}\n"
        "workload:\n"
        "  g: {{pattern: incast, op: {}, senders: 1-2, receivers: 0, size: {}}}\n",
        gbps, random.chance(0.5) ? 0.01 : 0, random.chance(0.5), interval_us, ack_timeout,
        kOperations[random.below(3)], size);
    RC_LOG() << text;
    const Simulated run(text, {}, seed);
    double bytes = 0;
    for (const auto& [time, value] : series_of(run, "group_gbps")) {
        RC_ASSERT(value <= gbps);
        bytes += value * interval_us * 1000 / 8;
    }
    for (const auto& [time, value] : series_of(run, "flow_gbps")) {
        RC_ASSERT(value <= gbps);
    }
    // The last interval is not whole, and so has no sample.
    const double unsampled = (gbps * interval_us * 1000.0 / 8) + 4096;
    RC_ASSERT(bytes <= (2 * size) + 100 && bytes >= (2 * size) - unsampled);
}

// Its ACKs come many packets apart.
TEST(Figures, AFlowThatFillsItsLinkIsPlottedAndMeasuredAsFlat) {
    const Simulated run(R"(
warmup: 100us
duration: 155us
topology: {type: star, hosts: 2}
workload: {g: {pattern: stream, senders: 0, receivers: 1, size: 3000000, depth: 2}}
)");
    constexpr double kPayloadGbps = 100.0 * 4096 / 4178;
    EXPECT_NEAR(run("gbps"), kPayloadGbps, 0.7);
    const auto samples = series_of(run, "flow_gbps");
    ASSERT_GT(samples.size(), 15U);
    for (const auto& [time, value] : std::span(samples).first(15)) {
        EXPECT_NEAR(value, kPayloadGbps, 3.3) << time;
    }
}

TEST(Figures, InRealTimeALongMessageIsPlottedOverTheTimeThatItTook) {
    using namespace std::chrono_literals;
    const Scenario scenario{.groups = std::vector<load::Group>(1),
                            .simulation = {.series_interval = 1ms}};
    lab::MessageLog log(scenario);
    log.add_bytes(3000, Instant(1500us), Instant(4500us));
    log.add_bytes(7, Instant(4500us), Instant(4500us));
    EXPECT_EQ(log.take().completed_bytes, (std::vector<uint64_t>{0, 500, 1000, 1000, 507}));
}

TEST(Figures, ASwitchThatLeadsNowhereIsNamed) {
    const auto with_links = [](const std::string& more) {
        return Simulated(
            "workload: {g: {pattern: permutation, size: 1}}\n"
            "topology: {type: links, links: [{from: h0, to: a}, {from: h1, to: b}, "
            "{from: a, to: b}, {from: a, to: spare}" +
            more + "]}");
    };
    EXPECT_EQ(with_links(", {from: spare, to: b}").warnings(), "");
    EXPECT_TRUE(warns_of(with_links(", {from: spaer, to: b}"),
                         "test.yaml:2: topology.links: these switches lead nowhere, so no frame "
                         "crosses them: spare, spaer;"));
    EXPECT_TRUE(warns_of(with_links(", {from: spare, to: c}"), "crosses them: c, spare;"));
}

}  // namespace
}  // namespace ronic::lab
