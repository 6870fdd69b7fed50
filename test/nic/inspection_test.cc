// What a NIC says of itself: why a QP is not sending, its counters, and its line about a failure.
// Also settings that change under traffic.
#include <rapidcheck.h>

#include "nic/objects/survey.h"
#include "nic/pipeline.h"
#include "test/nic/fixture/pair.h"

namespace ronic::test {
namespace {

transport::QpStatus status(const Host& host, const Qp& qp) {
    return nic::survey_qps(host.nic, {qp.number}).at(0).status;
}

std::string why(Pair& pair) {
    pair.run();
    return status(pair.a, pair.requester).why_not_sending;
}

testing::AssertionResult says(const std::string& text, const std::string& part) {
    return testing::AssertionResult(text.find(part) != std::string::npos) << text;
}

void reconfigure(Host& host, const transport::Config& config) {
    host.nic.pipeline().at_transport(
        [&](transport::Engine& engine) { engine.reconfigure(config); });
}

void reconfigure(Host& host, const sched::Config& config) {
    host.nic.pipeline().at_scheduler(
        [&](nic::SchedulerStage& stage) { stage.reconfigure(config); });
}

TEST(WhyNotSending, AnIdleQpHasNothingPosted) {
    Pair pair;
    pair.write(1, 10);
    EXPECT_EQ(why(pair), "nothing is posted");
}

TEST(WhyNotSending, AQpThatIsNotReadyNamesItsState) {
    Testbed bed;
    EXPECT_EQ(status(bed.a, bed.a.program.add_qp()).why_not_sending, "it is in RESET, not RTS");
}

TEST(WhyNotSending, AnUnansweredPacketIsNamedWithItsRetries) {
    Pair pair({.path = {.first_psn = 0x40}});
    pair.cut();
    pair.write(1, size_t{3} * kMtu);
    pair.run(2500us);
    EXPECT_EQ(why(pair), "waiting for the answer to PSN 0x40, retry 2 of 7");
    const transport::QpStatus qp = status(pair.a, pair.requester);
    EXPECT_EQ(qp.next_psn, 0x43U);
    EXPECT_EQ(qp.packets_unacked, 3);
    EXPECT_EQ(qp.sends_outstanding, 1U);
    EXPECT_EQ(pair.requester.counter("retransmitted_packets"), 6U);
}

TEST(WhyNotSending, APeerWithoutAReceiveIsBlamed) {
    Pair pair;
    pair.send(1, 10);
    EXPECT_TRUE(says(why(pair), "no receive posted"));
}

TEST(WhyNotSending, TheLimitOnReadsAndAFenceAreToldApart) {
    for (const bool fenced : {false, true}) {
        Pair pair({.path = {.max_reads = 1}});
        pair.cut();
        pair.read(1, 10);
        Work second = pair.work(fenced ? IBV_WR_RDMA_WRITE : IBV_WR_RDMA_READ, 2, 10);
        second.flags |= fenced ? IBV_SEND_FENCE : 0;
        pair.requester.post(second);
        EXPECT_TRUE(says(why(pair), fenced ? "a fence" : "max_rd_atomic is 1"));
    }
}

TEST(WhyNotSending, EachWindowAndThePacerAreToldApart) {
    const std::array<std::pair<transport::Config, const char*>, 3> cases = {{
        {{.window_packets = 2}, "transport.window_packets"},
        {{.congestion = {"fixed", {.window_bytes = kMtu}}}, "congestion window"},
        {{.congestion = {"fixed", {.rate = BitRate::gbps(0.001)}}}, "paced by congestion control"},
    }};
    for (const auto& [config, reason] : cases) {
        Pair pair({.nic = {.transport = config}});
        pair.cut();
        pair.write(1, size_t{8} * kMtu);
        EXPECT_TRUE(says(why(pair), reason));
    }
}

TEST(WhyNotSending, AFailureIsRememberedUntilAReset) {
    Pair pair;
    pair.requester.post({IBV_WR_RDMA_WRITE, 0x77, {pair.local.sge(0, 8)}, {0x1234, 0xbad00}});
    EXPECT_TRUE(
        says(why(pair),
             "wr_id 0x77, REM_ACCESS_ERR: the peer refused access to 0x1234 with rkey 0xbad00"));
    pair.requester.move_to(IBV_QPS_RESET);
    connect(pair.requester, pair.b, pair.responder.number, {});
    pair.requester.move_to(IBV_QPS_ERR);
    EXPECT_EQ(why(pair), "failed: its program moved it to ERR");
}

TEST(FailureLine, ARangeThatIsRefusedIsShownBesideTheRegion) {
    Pair pair;
    pair.requester.post(
        {IBV_WR_RDMA_WRITE, 1, {pair.local.sge(0, 8)}, pair.remote.at(Pair::kRegionSize - 4)});
    pair.run();
    EXPECT_TRUE(says(pair.b.log, "does not cover the range (8 bytes at"));
    EXPECT_TRUE(says(pair.b.log, "it covers 262144 bytes at"));
    EXPECT_EQ(pair.requester.counter("req_remote_access_errors"), 1U);
    EXPECT_EQ(pair.responder.counter("resp_remote_access_errors"), 1U);
}

void expect_qps_add_up(const Host& host) {
    CounterValues sums;
    for (const nic::QpSurvey& qp : nic::survey_qps(host.nic)) {
        for (const auto& [name, value] : nic::named(qp.status.counters)) {
            sums[name] += value;
        }
    }
    const std::map<std::string, std::string> port_names = {{"tx_packets", "port_xmit_packets"},
                                                           {"tx_bytes", "port_xmit_bytes"},
                                                           {"rx_packets", "port_rcv_packets"},
                                                           {"rx_bytes", "port_rcv_bytes"}};
    for (const auto& [name, sum] : sums) {
        RC_ASSERT(sum == host.counter(port_names.contains(name) ? port_names.at(name) : name));
    }
}

TEST(QpCounters, AddUpToTheNicsWhateverTheLinkDoes) {
    EXPECT_TRUE(rc::check([](uint64_t seed) {
        Pair pair({.faults = {.loss = 0.1, .duplication = 0.1, .reordering = 0.1}, .seed = seed});
        const Connection second = pair.add_connection({});
        Random random(seed);
        for (uint64_t id = 0; id < 4; ++id) {
            pair.write(id, random.below(5000));
            second.requester.post(pair.work(IBV_WR_RDMA_READ, id, random.below(5000)));
        }
        pair.run(100ms);
        expect_qps_add_up(pair.a);
        expect_qps_add_up(pair.b);
    }));
}

TEST(CongestionNotices, MarkedPacketsEarnOneCnpInEachInterval) {
    Pair pair({.nic = {.transport = {.congestion = {.cnp_interval = 50us}}}});
    pair.a.port.hook = [](const wire::Frame& /*frame*/, wire::Bytes bytes) {
        bytes[wire::kEthernetSize + 1] |= std::byte{3};
        reseal(bytes);
        return true;
    };
    for (uint64_t id = 0; id < 2; ++id) {
        pair.write(id, size_t{4} * kMtu);
        pair.run(60us);
    }
    EXPECT_EQ(outcomes(pair.requester.send_cq), "0 SUCCESS, 1 SUCCESS");
    EXPECT_EQ(pair.b.counter("np_ecn_marked_roce_packets"), 8U);
    EXPECT_EQ(pair.b.counter("np_cnp_sent"), 2U);
    EXPECT_EQ(pair.requester.counter("rp_cnp_ignored"), 2U);
}

TEST(Reconfiguring, ANewControllerTakesOverAConnectionThatIsSending) {
    Pair pair;
    reconfigure(pair.a, {.congestion = {"fixed", {.rate = BitRate::gbps(0.1)}}});
    pair.write(1, Pair::kRegionSize);
    pair.run(1ms);
    EXPECT_NEAR(pair.requester.counter("tx_bytes"), 12'500, 1.5 * kMtu);
    reconfigure(pair.a, {.congestion = {"fixed", {.rate = BitRate{1000}}}});
    pair.run(1ms);
    reconfigure(pair.a, transport::Config{});
    pair.run(1ms);
    EXPECT_EQ(outcomes(pair.requester.send_cq), "1 SUCCESS");
}

TEST(Reconfiguring, AWiderWindowLetsABlockedQpGoOn) {
    Pair pair({.nic = {.transport = {.window_packets = 2}}});
    pair.cut();
    pair.write(1, size_t{8} * kMtu);
    pair.run();
    reconfigure(pair.a, {.window_packets = 5});
    pair.run();
    EXPECT_EQ(pair.requester.counter("tx_packets"), 5U);
}

TEST(Reconfiguring, ANewPolicyServesTheQpsThatTheOldOneStarved) {
    Pair pair({.nic = {.link_rate = BitRate::gbps(10)}});
    const Connection high = pair.add_connection({.service_level = 7});
    for (uint64_t id = 0; id < 100; ++id) {
        high.requester.post(pair.work(IBV_WR_RDMA_WRITE, id, Pair::kRegionSize));
    }
    pair.run();
    pair.write(1, Pair::kRegionSize);
    pair.run(1ms);
    EXPECT_EQ(pair.requester.counter("tx_packets"), 0U);
    reconfigure(pair.a, {.policy = "weighted"});
    pair.run(1ms);
    EXPECT_EQ(outcomes(pair.requester.send_cq), "1 SUCCESS");
}

TEST(Reconfiguring, NoWorkIsLostWheneverTheSchedulerChanges) {
    EXPECT_TRUE(rc::check([](uint64_t seed) {
        constexpr size_t kSize = 20'000;
        Pair pair({.nic = {.link_rate = BitRate::gbps(10)}});
        const Connection other = pair.add_connection({.service_level = 3});
        Random random(seed);
        for (uint64_t id = 0; id < 3; ++id) {
            pair.write(id, kSize);
            other.requester.post(pair.work(IBV_WR_RDMA_WRITE, id, kSize));
            pair.run(Nanos(random.below(30'000)));
            reconfigure(pair.a, {.policy = random.below(2) == 0 ? "strict" : "weighted",
                                 .credits = static_cast<uint32_t>(1 + random.below(32))});
        }
        pair.run(1ms);
        RC_ASSERT(pair.requester.send_cq.drain().size() == 3U);
        RC_ASSERT(other.requester.send_cq.drain().size() == 3U);
        RC_ASSERT(pair.regions_agree(kSize));
    }));
}

}  // namespace
}  // namespace ronic::test
