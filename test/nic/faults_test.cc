// Faults on demand: each does what it says, is counted, and is survived or reported.
#include <rapidcheck.h>

#include "test/nic/fixture/allocations.h"
#include "test/nic/fixture/pair.h"
#include "test/nic/fixture/stream.h"

namespace ronic::test {
namespace {

Options with(const fault::Config& faults) {
    Options options;
    options.nic.faults = faults;
    return options;
}

void allow_bad_icrc(Testbed& bed) {
    bed.a.port.allows_bad_icrc = true;
    bed.b.port.allows_bad_icrc = true;
}

uint64_t total(const Testbed& bed, const std::string& counter) {
    return bed.a.counter(counter) + bed.b.counter(counter);
}

TEST(Faults, DropTheNthFrameAndNoOther) {
    Pair pair;
    pair.a.nic.set_faults({.drop_nth = {5, 2}});
    pair.write(1, 3 * kMtu);
    pair.run(10ms);
    EXPECT_EQ(pair.a.port.take_trace(),
              "WRITE_FIRST 0, WRITE_LAST 2, WRITE_MIDDLE 1, WRITE_MIDDLE 1, WRITE_LAST 2");
    EXPECT_EQ(outcomes(pair.requester.send_cq), "1 SUCCESS");
    EXPECT_EQ(pair.a.counter("fault_dropped_nth"), 2U);
}

TEST(Faults, LoseTheShareThatWasAskedFor) {
    Pair pair({.qp = {.type = IBV_QPT_UC}});
    pair.a.nic.set_faults({.loss = 0.1});
    for (uint64_t id = 0; id < 20; ++id) {
        pair.write(id, 250 * kMtu);
    }
    pair.run();
    EXPECT_NEAR(pair.a.counter("fault_lost"), 500, 75);
    EXPECT_EQ(pair.a.counter("fault_lost") + pair.b.counter("port_rcv_packets"), 5000U);
}

TEST(Faults, SendADuplicateRightAfterItsOriginal) {
    Pair pair;
    pair.a.nic.set_faults({.duplication = 1});
    pair.write(1, 2 * kMtu);
    pair.run();
    EXPECT_EQ(pair.a.port.take_trace(), "WRITE_FIRST 0, WRITE_FIRST 0, WRITE_LAST 1, WRITE_LAST 1");
    EXPECT_EQ(pair.a.counter("fault_duplicated"), 2U);
}

TEST(Faults, ReorderByHoldingAFrameBackForTheLag) {
    Pair pair({.qp = {.type = IBV_QPT_UC}});
    pair.a.nic.set_faults({.reordering = 0.2, .reordering_lag = 30us});
    const Instant start = pair.now();
    pair.write(1, 100 * kMtu);
    pair.run();
    const std::vector<Captured>& sent = pair.a.port.sent;
    const uint64_t late = std::ranges::count(sent, start + 30us, &Captured::time);
    EXPECT_EQ(late, pair.a.counter("fault_reordered"));
    EXPECT_EQ(std::ranges::count(sent, start, &Captured::time), 100 - late);
    EXPECT_FALSE(std::ranges::is_sorted(sent, {}, [](auto& each) { return each.frame().psn(); }));
}

TEST(Faults, DelayMoreFramesThanThereAreCredits) {
    Pair pair;
    pair.a.nic.set_faults({.delay = 300us});
    const Instant start = pair.now();
    pair.write(1, 200 * kMtu);
    pair.run(1ms);
    EXPECT_EQ(std::ranges::count(pair.a.port.sent, start + 300us, &Captured::time), 200);
    EXPECT_EQ(pair.a.counter("fault_delayed"), 200U);
}

TEST(Faults, PushBackWhenTheirQueueIsFull) {
    Pair pair;
    pair.a.nic.set_faults({.delay = 10us, .queue_packets = 11});
    pair.write(1, 200 * kMtu);
    pair.run(15us);
    EXPECT_EQ(pair.a.port.sent.size(), 10U);
    pair.run(1ms);
    EXPECT_EQ(pair.a.port.sent.size(), 200U);
    EXPECT_EQ(outcomes(pair.requester.send_cq), "1 SUCCESS");
}

TEST(Faults, LimitTheRate) {
    Pair pair;
    pair.a.nic.set_faults({.rate = BitRate::gbps(8)});
    pair.write(1, 200 * kMtu);
    pair.run(1ms);
    const std::vector<Captured>& sent = pair.a.port.sent;
    ASSERT_EQ(sent.size(), 200U);
    // At this rate a byte takes a nanosecond.
    EXPECT_EQ(sent[101].time - sent[1].time, 100 * Nanos(sent[1].bytes.size() + kEthernetOverhead));
    EXPECT_EQ(pair.a.counter("fault_rate_limited"), 199U);
}

TEST(Faults, LetGoOfWhatTheyHoldInOrderWhenTurnedOff) {
    Pair pair;
    pair.a.nic.set_faults({.delay = 1s});
    pair.write(1, 3 * kMtu);
    pair.run();
    pair.a.nic.set_faults({});
    pair.write(2, 8);
    pair.run();
    EXPECT_EQ(pair.a.port.take_trace(),
              "WRITE_FIRST 0, WRITE_MIDDLE 1, WRITE_LAST 2, WRITE_ONLY 3");
}

TEST(Faults, OnAQpSpareTheOthersAndFollowItWhenItConnects) {
    Pair pair;
    Qp& victim = pair.a.program.add_qp();
    Qp& peer = pair.b.program.add_qp();
    pair.a.nic.set_faults({.qp = victim.number, .loss = 1});
    connect(victim, pair.b, peer.number, {});
    connect(peer, pair.a, victim.number, {});
    victim.post(pair.work(IBV_WR_RDMA_WRITE, 1, 8));
    pair.write(2, 8);
    pair.run(1s);
    EXPECT_EQ(outcomes(victim.send_cq), "1 RETRY_EXC_ERR");
    EXPECT_EQ(outcomes(pair.requester.send_cq), "2 SUCCESS");
}

TEST(Faults, ReachTwoQpsOfOneNic) {
    Testbed bed(with({.loss = 1}));
    const Connection looped = bed.add_connection(bed.a, bed.a, {});
    looped.requester.post({IBV_WR_RDMA_WRITE, 1});
    bed.run(1s);
    EXPECT_EQ(outcomes(looped.requester.send_cq), "1 RETRY_EXC_ERR");
}

TEST(Faults, AreTheSameForTheSameSeed) {
    const auto frames = [](uint64_t seed) {
        Pair pair(with({.seed = seed, .loss = 0.05, .corruption = 0.05, .reordering = 0.05}));
        allow_bad_icrc(pair);
        pair.write(1, 100 * kMtu);
        pair.run(1s);
        return pair.a.port.sent;
    };
    EXPECT_TRUE(frames(7) == frames(7));
    EXPECT_FALSE(frames(7) == frames(8));
}

TEST(Faults, AllocateNothingOnceTheyAreSet) {
    Pair pair(with({.loss = 0.02, .duplication = 0.02, .reordering = 0.02, .delay = 5us}));
    pair.a.port.recording = false;
    pair.b.port.recording = false;
    pair.write(1, Pair::kRegionSize);
    pair.run(1s);
    for (uint64_t id = 2; id < 12; ++id) {
        pair.write(id, 10 * kMtu);
    }
    const uint64_t before = allocations_so_far();
    pair.run(1s);
    EXPECT_EQ(allocations_so_far(), before);
    EXPECT_EQ(pair.requester.send_cq.drain().size(), 11U);
}

TEST(Faults, OutOfRangeAreRefused) {
    Pair pair;
    EXPECT_THROW(pair.a.nic.set_faults({.loss = 5}), std::system_error);
    EXPECT_THROW(pair.a.nic.set_faults({.delay = 1h}), std::system_error);
    EXPECT_THROW(pair.a.nic.set_faults({.queue_packets = 513}), std::system_error);
    EXPECT_TRUE(pair.a.nic.faults() == fault::Config{});
}

Options draw_faulty_options(Random& random) {
    Options options = with({.loss = 0.03 * random.fraction(),
                            .corruption = 0.03 * random.fraction(),
                            .duplication = 0.1 * random.fraction(),
                            .reordering = 0.1 * random.fraction(),
                            .delay = Nanos(random.below(2) * 20'000),
                            .rate = BitRate::gbps(10.0 * random.below(2)),
                            .queue_packets = 2U << random.below(9)});
    options.seed = random.next();
    options.nic.link_rate = BitRate::gbps(25.0 * random.below(2));
    options.path = {.timeout = 11, .gid_index = static_cast<uint8_t>(random.below(2))};
    return options;
}

TEST(Faults, InAnyMixSpoilNoByteAndEveryCorruptFrameIsCaught) {
    uint64_t corrupted = 0;
    EXPECT_TRUE(rc::check([&] {
        Random random(
            *rc::gen::noShrink(rc::gen::resize(rc::kNominalSize, rc::gen::arbitrary<uint64_t>())));
        Testbed bed(draw_faulty_options(random));
        allow_bad_icrc(bed);
        Host& far = random.chance(0.2) ? bed.a : bed.b;
        const Connection connection = bed.add_connection(bed.a, far, bed.options.path);
        Stream stream({bed.a.program, connection.requester}, {far.program, connection.responder},
                      40, kMtu, random.next());
        RC_ASSERT(bed.executor.run_until([&] { return stream.step(); }, 60s));
        bed.run(1s);
        stream.check_the_end();
        RC_ASSERT(!stream.failed());
        RC_ASSERT(total(bed, "icrc_errors") == total(bed, "fault_corrupted"));
        corrupted += total(bed, "fault_corrupted");
    }));
    EXPECT_GT(corrupted, 0U);
}

TEST(QpError, ComesAfterExactlySoManyPacketsAndOnce) {
    Pair pair;
    const Connection other = pair.add_connection({});
    pair.a.nic.set_faults({.qp_error_after = 45});
    pair.write(1, 40 * kMtu);
    pair.run();
    pair.write(2, 40 * kMtu);
    pair.run();
    EXPECT_EQ(pair.a.port.sent.size(), 45U);
    EXPECT_EQ(outcomes(pair.requester.send_cq), "1 SUCCESS, 2 WR_FLUSH_ERR");
    EXPECT_EQ(pair.a.program.events.take(), Events{IBV_EVENT_QP_FATAL});
    EXPECT_NE(pair.a.log.find("faults.qp_error_after"), std::string::npos);

    pair.a.nic.set_faults({.delay = 1us, .qp_error_after = 45});
    other.requester.post(pair.work(IBV_WR_RDMA_WRITE, 3, 100 * kMtu));
    pair.run();
    EXPECT_EQ(outcomes(other.requester.send_cq), "3 SUCCESS");
    EXPECT_EQ(pair.a.counter("fault_qp_errors"), 1U);
}

TEST(QpError, CountsOnlyTheNamedQp) {
    Pair pair;
    const Connection other = pair.add_connection({});
    pair.a.nic.set_faults({.qp = other.requester.number, .qp_error_after = 1});
    pair.write(1, 5 * kMtu);
    other.requester.post(pair.work(IBV_WR_RDMA_WRITE, 2, 5 * kMtu));
    pair.run();
    EXPECT_EQ(outcomes(pair.requester.send_cq), "1 SUCCESS");
    EXPECT_EQ(outcomes(other.requester.send_cq), "2 WR_FLUSH_ERR");
}

TEST(LinkDown, IsToldToEveryContextOnce) {
    Pair pair;
    Program second(pair.a.nic, 2);
    // One that has gone must not be told.
    {
        const Program third(pair.a.nic, 3);
    }
    pair.a.nic.set_link(false);
    pair.a.nic.set_link(false);
    EXPECT_FALSE(pair.a.nic.link_up());
    pair.a.nic.set_link(true);
    EXPECT_TRUE(pair.a.nic.link_up());
    const Events both = {IBV_EVENT_PORT_ERR, IBV_EVENT_PORT_ACTIVE};
    EXPECT_EQ(pair.a.program.events.take(), both);
    EXPECT_EQ(second.events.take(), both);
    EXPECT_EQ(pair.b.program.events.take(), Events{});
}

TEST(LinkDown, ForAWhileIsSurvivedAndForLongIsNot) {
    Pair pair;
    pair.a.nic.set_link(false);
    pair.write(1, 8);
    pair.run(3ms);
    EXPECT_EQ(pair.a.port.take_trace(), "");
    EXPECT_GT(pair.a.counter("drop_tx_link_down"), 1U);
    pair.a.nic.set_link(true);
    pair.run(20ms);
    pair.b.nic.set_link(false);
    pair.write(2, 8);
    pair.run(1s);
    EXPECT_EQ(outcomes(pair.requester.send_cq), "1 SUCCESS, 2 RETRY_EXC_ERR");
    EXPECT_EQ(pair.b.counter("drop_rx_link_down"), 8U);
}

TEST(LinkDown, FollowsItsPlan) {
    const auto history = [](const fault::LinkPlan& plan) {
        Testbed bed(with({.link = plan}));
        std::string text;
        for (int step = 0; step < 12; ++step) {
            text += bed.a.nic.link_up() ? '+' : '.';
            bed.run(1ms);
        }
        return text;
    };
    EXPECT_EQ(history({2ms, 0ms}), "++..........");
    EXPECT_EQ(history({2ms, 1ms}), "++.+++++++++");
    EXPECT_EQ(history({2ms, 1ms, 2}), "++.++.++++++");
    EXPECT_EQ(history({1ms, 2ms, 0}), "+..+..+..+..");
}

}  // namespace
}  // namespace ronic::test
