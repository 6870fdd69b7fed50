// Logical QPs on a shared context: what they share, and what they must not.
#include <set>

#include "test/nic/fixture/pair.h"

namespace ronic::test {
namespace {

using Mode = transport::MultiplexingConfig::Mode;

Options multiplexed(Mode mode, uint32_t contexts = 1) {
    Options options{.nic = {.link_rate = BitRate::gbps(10), .scheduler = {.credits = 4}}};
    options.nic.transport.extensions.multiplexing = {.mode = mode, .contexts = contexts};
    return options;
}

std::set<uint16_t> ports_of_many_qps(const Options& options) {
    Pair pair(options);
    for (int count = 0; count < 40; ++count) {
        pair.add_connection({}).requester.post(pair.work(IBV_WR_RDMA_WRITE, 1, 8));
    }
    pair.run();
    std::set<uint16_t> ports;
    for (const Captured& each : pair.a.port.sent) {
        ports.insert(each.frame().source_port());
    }
    return ports;
}

TEST(Multiplexing, ManyQpsHaveAsManyPathsAsThereAreContexts) {
    EXPECT_EQ(ports_of_many_qps(multiplexed(Mode::kCadence, 3)).size(), 3U);
    EXPECT_GT(ports_of_many_qps(multiplexed(Mode::kOff)).size(), 30U);
}

// How many packets of a large message leave between a small one's posting and its leaving.
size_t packets_ahead_of_a_small_message(Mode mode) {
    Pair pair(multiplexed(mode));
    const Connection other = pair.add_connection({});
    pair.write(1, 200 * kMtu);
    pair.run(10us);
    pair.a.port.sent.clear();
    other.requester.post(pair.work(IBV_WR_RDMA_WRITE, 2, 8));
    pair.run(1ms);
    const auto is_small = [&](const Captured& each) {
        return each.frame().destination_qp() == other.responder.number;
    };
    return std::ranges::find_if(pair.a.port.sent, is_small) - pair.a.port.sent.begin();
}

TEST(Multiplexing, SlicesLetASmallMessagePassALargeOneWhereWholeWqesDoNot) {
    EXPECT_LE(packets_ahead_of_a_small_message(Mode::kCadence), 8U);
    EXPECT_GT(packets_ahead_of_a_small_message(Mode::kSharedFifo), 180U);
}

class SharedController : public testing::TestWithParam<uint32_t> {};
INSTANTIATE_TEST_SUITE_P(ByCredits, SharedController, testing::Values(1, 4, 9, 32));

TEST_P(SharedController, PacesAContextsQpsTogetherAndEvenly) {
    Options options = multiplexed(Mode::kCadence);
    options.nic.scheduler.credits = GetParam();
    options.nic.transport.congestion = {"fixed", {.rate = BitRate::gbps(2)}};
    Pair pair(options);
    std::map<uint32_t, double> gbps;
    for (int count = 0; count < 5; ++count) {
        pair.add_connection({.timeout = 14})
            .requester.post(pair.work(IBV_WR_RDMA_WRITE, 1, Pair::kRegionSize));
    }
    constexpr Nanos kLength = 2ms;
    pair.run(kLength);
    for (const Captured& each : pair.a.port.sent) {
        const double bits = 8.0 * (each.bytes.size() + kEthernetOverhead);
        gbps[each.frame().destination_qp()] += bits / kLength.count();
    }
    ASSERT_EQ(gbps.size(), 5U);
    for (const auto& [qp, rate] : gbps) {
        EXPECT_NEAR(rate, 0.4, 0.02);
    }
}

// One QP is in trouble in the middle of a large message, and its neighbour must not notice.
class Isolation : public testing::TestWithParam<Mode> {
public:
    static Options with_a_window() {
        Options options = multiplexed(GetParam());
        options.nic.transport.congestion = {"fixed", {.window_bytes = 20 * kMtu}};
        return options;
    }

    void expect_the_neighbour_to_go_on() {
        pair.run(20us);
        for (uint64_t id = 1; id <= 3; ++id) {
            pair.write(id, 50 * kMtu);
        }
        pair.run(400us);
        EXPECT_EQ(outcomes(pair.requester.send_cq), "1 SUCCESS, 2 SUCCESS, 3 SUCCESS");
        EXPECT_TRUE(pair.regions_agree(50 * kMtu));
        EXPECT_EQ(pair.requester.counter("retransmitted_packets"), 0U);
    }

    Pair pair{with_a_window()};
    Connection troubled = pair.add_connection({.timeout = 14});
};

INSTANTIATE_TEST_SUITE_P(, Isolation, testing::Values(Mode::kCadence, Mode::kSharedFifo));

TEST_P(Isolation, FromAQpThatHasNoReceivePosted) {
    troubled.requester.post(pair.work(IBV_WR_SEND, 9, Pair::kRegionSize));
    expect_the_neighbour_to_go_on();
    EXPECT_GT(troubled.requester.counter("rnr_nak_retry_err"), 0U);
}

TEST_P(Isolation, FromAQpThatUsesAKeyOfAnotherDomain) {
    const Mr foreign = pair.b.program.add_mr(Pair::kRegionSize, {.pd = pair.b.program.add_pd()});
    const std::vector<std::byte> before = foreign.copy(0, Pair::kRegionSize);
    Work work = pair.work(IBV_WR_RDMA_WRITE, 9, Pair::kRegionSize);
    work.remote = foreign.at(0);
    troubled.requester.post(work);
    expect_the_neighbour_to_go_on();
    EXPECT_EQ(outcomes(troubled.requester.send_cq), "9 REM_ACCESS_ERR");
    EXPECT_EQ(foreign.copy(0, Pair::kRegionSize), before);
}

TEST_P(Isolation, FromAQpThatIsDestroyed) {
    troubled.requester.post(pair.work(IBV_WR_RDMA_WRITE, 9, Pair::kRegionSize));
    pair.run(10us);
    pair.a.program.destroy(troubled.requester);
    expect_the_neighbour_to_go_on();
}

TEST_P(Isolation, FromAQpWhosePeerIsDestroyed) {
    troubled.requester.post(pair.work(IBV_WR_RDMA_WRITE, 9, Pair::kRegionSize));
    pair.run(10us);
    pair.b.program.destroy(troubled.responder);
    expect_the_neighbour_to_go_on();
}

TEST(Multiplexing, ALogicalQpPaysForItsOwnStateAndItsContextIsFetchedOnce) {
    Options options = multiplexed(Mode::kCadence);
    options.nic.cache.miss_latency = 1us;
    Pair pair(options);
    for (int count = 0; count < 10; ++count) {
        pair.add_connection({}).requester.post(pair.work(IBV_WR_RDMA_WRITE, 1, 8));
    }
    pair.run();
    for (const Host* host : {&pair.a, &pair.b}) {
        EXPECT_EQ(host->counter("logical_cache_misses"), 10U);
        EXPECT_EQ(host->counter("qpc_cache_misses"), 1U);
    }
}

}  // namespace
}  // namespace ronic::test
