// The cache model inside whole NICs, seen in the times that work takes.
#include "test/nic/fixture/pair.h"

namespace ronic::test {
namespace {

// Posts an empty WRITE to each QP, and returns how long they all take.
Nanos time_for_one_each(Testbed& bed, std::span<const Connection> connections) {
    const Instant start = bed.now();
    for (const Connection& each : connections) {
        each.requester.post({IBV_WR_RDMA_WRITE});
    }
    size_t done = 0;
    const auto all_done = [&] {
        for (const Connection& each : connections) {
            done += each.requester.send_cq.drain().size();
        }
        return done == connections.size();
    };
    EXPECT_TRUE(bed.executor.run_until(all_done, 1s));
    return bed.now() - start;
}

std::vector<Connection> connect_many(Testbed& bed, size_t count) {
    std::vector<Connection> connections;
    connections.reserve(count);
    while (connections.size() < count) {
        connections.push_back(bed.add_connection({}));
    }
    return connections;
}

constexpr Nanos kRoundTrip = 2 * Faults{}.delay;

TEST(Cache, MissesOverlapAndHitsCostNothing) {
    Testbed bed({.nic = {.cache = {.miss_latency = 5us}}});
    const std::vector<Connection> connections = connect_many(bed, 8);
    EXPECT_EQ(time_for_one_each(bed, connections), kRoundTrip + (2 * 5us));
    EXPECT_EQ(time_for_one_each(bed, connections), kRoundTrip);
    EXPECT_EQ(bed.b.counter("qpc_cache_misses"), 8U);
    EXPECT_EQ(bed.b.counter("qpc_cache_hits"), 8U);
}

TEST(Cache, MoreQpsThanEntriesMissEveryTimeAndByDefaultLoseNoTime) {
    Testbed bed({.nic = {.cache = {.entries = 4, .ways = 4}}});
    const std::vector<Connection> connections = connect_many(bed, 5);
    for (int round = 0; round < 3; ++round) {
        EXPECT_EQ(time_for_one_each(bed, connections), kRoundTrip);
    }
    EXPECT_EQ(bed.b.counter("qpc_cache_misses"), 15U);
}

}  // namespace
}  // namespace ronic::test
