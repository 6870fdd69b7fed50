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

// Small enough that a few QPs overflow every cache.
cache::Config cramped() {
    const cache::Shape small{.entries = 4, .ways = 2, .replacement = cache::Replacement::kRandom};
    return {.entries = 2,
            .ways = 2,
            .miss_latency = 500ns,
            .wqes = small,
            .keys = small,
            .translations = small,
            .pcie = {.latency = 250ns, .rate = BitRate::gbps(50), .parallel_reads = 4},
            .packet_mpps = 10,
            .wqe_time = 200ns,
            .receive_packets = 8};
}

TEST(Cache, EachEndPaysForThePagesThatAMessageTouches) {
    cache::Config config = cramped();
    config.translations.entries = 1024;
    for (const ibv_wr_opcode opcode : {IBV_WR_RDMA_WRITE, IBV_WR_RDMA_READ}) {
        Pair pair({.nic = {.cache = config}});
        pair.requester.post(pair.work(opcode, 1, 10 * kPageSize));
        pair.run(1ms);
        EXPECT_EQ(outcomes(pair.requester.send_cq), "1 SUCCESS");
        const auto pages_of = [](const Mr& mr) { return mr.address % kPageSize == 0 ? 10U : 11U; };
        EXPECT_EQ(pair.a.counter("translation_cache_misses"), pages_of(pair.local));
        EXPECT_EQ(pair.b.counter("translation_cache_misses"), pages_of(pair.remote));
        EXPECT_EQ(pair.a.counter("key_cache_misses") + pair.b.counter("key_cache_misses"), 2U);
    }
}

TEST(Cache, TheSlowdownStretchesTheNicsPartOfAMessagesTime) {
    const auto time_under = [](double slowdown) {
        Options options{.nic = {.cache = cramped()}};
        options.nic.cache.slowdown = slowdown;
        Testbed bed(options);
        return time_for_one_each(bed, connect_many(bed, 1)) - kRoundTrip;
    };
    EXPECT_GT(time_under(1), 1us);
    EXPECT_EQ(time_under(40), 40 * time_under(1));
}

TEST(Cache, OneQpsMissHoldsUpNoOtherQpsPacketOnTheWayOut) {
    Pair pair({.nic = {.cache = {.miss_latency = 50us}}});
    pair.write(1, 8);
    pair.run(200us);
    pair.a.port.sent.clear();
    pair.add_connection({}).requester.post({IBV_WR_RDMA_WRITE});
    pair.run(1us);
    pair.write(2, 8);
    pair.run(1us);
    ASSERT_EQ(pair.a.port.sent.size(), 1U);
    EXPECT_EQ(pair.a.port.sent[0].frame().destination_qp(), pair.responder.number);
}

}  // namespace
}  // namespace ronic::test
