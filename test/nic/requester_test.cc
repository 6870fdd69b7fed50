// What a QP sends for its work requests, and what it makes of answers and of silence.
#include "test/nic/fixture/pair.h"

namespace ronic::test {
namespace {

using enum wire::Operation;

// Of PathOptions' timeout, 8: 4.096 us times 2^8.
constexpr Nanos kTimeout = 1'048'576ns;
constexpr Nanos kDelay = Faults{}.delay;

Forged ack(uint32_t psn, uint8_t syndrome = wire::kAckSyndrome, uint32_t msn = 0) {
    return {.operation = kAcknowledge, .psn = psn, .aeth = {syndrome, msn}};
}

TEST(Requester, CutsAMessageAtTheMtuAndAsksForAnAckOfItsTail) {
    for (const uint32_t mtu : {256, 512, 1024, 2048, 4096}) {
        Pair pair({.path = {.mtu = mtu}});
        pair.write(1, (2 * mtu) + 1);
        pair.run();
        ASSERT_EQ(pair.a.port.sent.size(), 3U);
        EXPECT_EQ(pair.a.port.sent[0].frame().payload().size(), mtu);
        EXPECT_EQ(pair.a.port.sent[2].frame().payload().size(), 1U);
        EXPECT_TRUE(pair.a.port.sent[2].frame().ack_request());
        EXPECT_EQ(pair.a.port.take_trace(), "WRITE_FIRST 0, WRITE_MIDDLE 1, WRITE_LAST 2");
        EXPECT_EQ(outcomes(pair.requester.send_cq), "1 SUCCESS");
        EXPECT_TRUE(pair.regions_agree((2 * mtu) + 1));
    }
}

// Each turn is one packet.
Options paced() {
    return {.nic = {.link_rate = BitRate::gbps(10), .scheduler = {.credits = 1}}};
}

TEST(Requester, AsksForAnAckEverySixteenPacketsOnAPacedLink) {
    Pair pair(paced());
    pair.write(1, 40 * kMtu);
    pair.run();
    EXPECT_EQ(pair.b.port.take_trace(), "ACK 15, ACK 31, ACK 39");
    EXPECT_EQ(outcomes(pair.requester.send_cq), "1 SUCCESS");
}

TEST(Requester, DoesNotTimeOutWhileItHasAskedForNoAck) {
    Options options = paced();
    options.nic.link_rate = BitRate::gbps(0.05);
    Pair pair(options);
    pair.write(1, 20 * kMtu);
    pair.run(1s);
    ASSERT_GT(pair.a.port.sent[15].time - pair.a.port.sent[0].time, 2 * kTimeout);
    EXPECT_EQ(pair.a.counter("local_ack_timeout_err"), 0U);
    EXPECT_EQ(outcomes(pair.requester.send_cq), "1 SUCCESS");
}

TEST(Requester, TimesOutWithinAMessageOnceItHasAskedForAnAck) {
    Options options = paced();
    options.path.retry_count = 0;
    Pair pair(options);
    pair.cut();
    pair.write(1, 40 * kMtu);
    pair.run(kTimeout);
    EXPECT_EQ(outcomes(pair.requester.send_cq), "");
    pair.run(pair.a.port.sent[15].time.time_since_epoch());
    EXPECT_EQ(outcomes(pair.requester.send_cq), "1 RETRY_EXC_ERR");
}

TEST(Requester, NumbersPacketsAcrossThePsnWrap) {
    Pair pair({.path = {.first_psn = 0xfffffe}});
    pair.a.port.drop("WRITE_MIDDLE 16777215");
    pair.write(1, 3 * kMtu);
    pair.run();
    EXPECT_EQ(pair.b.port.take_trace(), "NAK_SEQUENCE 16777215, ACK 0");
    EXPECT_EQ(outcomes(pair.requester.send_cq), "1 SUCCESS");
    EXPECT_EQ(pair.requester.query().send_psn, 1U);
    EXPECT_EQ(pair.responder.query().receive_psn, 1U);
}

TEST(Requester, TakesAnyCreditCountAndAnMsnThatWraps) {
    Pair pair;
    pair.cut();
    for (uint8_t syndrome = 0; syndrome <= 0x1f; ++syndrome) {
        pair.send(syndrome, 8);
        pair.run();
        pair.tell_requester(ack(syndrome, syndrome, 0xfffff0 + syndrome));
        EXPECT_EQ(outcomes(pair.requester.send_cq), std::to_string(syndrome) + " SUCCESS");
    }
}

TEST(Requester, IgnoresAnswersToWhatItHasNotSent) {
    Pair pair;
    pair.cut();
    pair.write(1, 8);
    pair.run();
    pair.tell_requester(ack(1));
    pair.tell_requester(ack(wire::kMask24, wire::nak_syndrome(wire::NakCode::kRemoteAccess)));
    EXPECT_EQ(outcomes(pair.requester.send_cq), "");
    EXPECT_EQ(pair.a.counter("drop_stale_response"), 2U);
}

TEST(Requester, GoesBackToTheLostPacketAfterOneNak) {
    Pair pair;
    pair.a.port.drop("WRITE_MIDDLE 1");
    pair.write(1, 4 * kMtu);
    pair.run();
    EXPECT_EQ(pair.a.port.take_trace(),
              "WRITE_FIRST 0, WRITE_MIDDLE 1, WRITE_MIDDLE 2, WRITE_LAST 3, "
              "WRITE_MIDDLE 1, WRITE_MIDDLE 2, WRITE_LAST 3");
    EXPECT_EQ(pair.b.port.take_trace(), "NAK_SEQUENCE 1, ACK 3");
    EXPECT_EQ(outcomes(pair.requester.send_cq), "1 SUCCESS");
    EXPECT_TRUE(pair.regions_agree(4 * kMtu));
}

TEST(Requester, RetriesAtEachTimeoutAndFailsAfterTheLast) {
    Pair pair({.path = {.retry_count = 2}});
    pair.cut();
    pair.write(1, 8);
    pair.run((3 * kTimeout) - 1ns);
    ASSERT_EQ(pair.a.port.sent.size(), 3U);
    EXPECT_EQ(pair.a.port.sent[1].time, Instant(kTimeout));
    EXPECT_EQ(pair.a.port.sent[2].time, Instant(2 * kTimeout));
    pair.write(2, 8);
    EXPECT_EQ(outcomes(pair.requester.send_cq), "");
    pair.run(1ns);
    EXPECT_EQ(outcomes(pair.requester.send_cq), "1 RETRY_EXC_ERR, 2 WR_FLUSH_ERR");
    EXPECT_EQ(pair.requester.state(), IBV_QPS_ERR);
}

TEST(Requester, StartsTheTimeoutAndTheCountAfreshOnProgress) {
    Pair pair({.path = {.retry_count = 1}});
    pair.cut();
    pair.write(1, 8);
    pair.write(2, 8);
    pair.run(kTimeout + 500us);
    pair.tell_requester(ack(0));
    pair.a.port.sent.clear();
    pair.run(kTimeout - 1ns);
    EXPECT_EQ(pair.a.port.take_trace(), "");
    pair.run(1ns);
    EXPECT_EQ(pair.a.port.take_trace(), "WRITE_ONLY 1");
    EXPECT_EQ(outcomes(pair.requester.send_cq), "1 SUCCESS");
}

TEST(Requester, WaitsForEverWithATimeoutOfZero) {
    Pair pair({.path = {.timeout = 0}});
    pair.cut();
    pair.write(1, 8);
    pair.run(24h);
    EXPECT_EQ(pair.a.port.take_trace(), "WRITE_ONLY 0");
    EXPECT_EQ(pair.requester.state(), IBV_QPS_RTS);
}

TEST(Requester, RetriesAReadFromWhereItStoppedEachTime) {
    Pair pair;
    // Each response gets one more packet through than the one before it, and loses the next.
    pair.b.port.hook = [&](const wire::Frame& frame, wire::Bytes /*bytes*/) {
        return frame.psn() != pair.a.port.sent.size();
    };
    pair.read(1, 6 * kMtu);
    pair.run(10ms);
    for (const Captured& request : pair.a.port.sent) {
        const uint32_t done = request.frame().psn() * kMtu;
        EXPECT_EQ(request.frame().reth().address, pair.remote.address + done);
        EXPECT_EQ(request.frame().reth().length, (6 * kMtu) - done);
    }
    EXPECT_EQ(pair.a.port.take_trace(), "READ 0, READ 1, READ 2, READ 3, READ 4, READ 5");
    EXPECT_EQ(outcomes(pair.requester.send_cq), "1 SUCCESS");
    EXPECT_TRUE(pair.regions_agree(6 * kMtu));
}

TEST(Requester, NeverLetsALaterAckSkipAnUnansweredRead) {
    Pair pair;
    pair.cut();
    pair.write(1, 8);
    pair.read(2, 8);
    pair.write(3, 8);
    pair.run();
    pair.a.port.sent.clear();
    pair.tell_requester(ack(2));
    EXPECT_EQ(outcomes(pair.requester.send_cq), "1 SUCCESS");
    EXPECT_EQ(pair.a.port.take_trace(), "READ 1, WRITE_ONLY 2");
    pair.tell_requester({kReadResponseOnly, 1, 8});
    pair.tell_requester(ack(2));
    EXPECT_EQ(outcomes(pair.requester.send_cq), "2 SUCCESS, 3 SUCCESS");
}

TEST(Requester, TakesAReadResponseAsAnAckOfWhatCameBefore) {
    Pair pair;
    pair.cut();
    pair.write(1, 8);
    pair.read(2, 8);
    pair.run();
    pair.tell_requester({kReadResponseOnly, 1, 8});
    EXPECT_EQ(outcomes(pair.requester.send_cq), "1 SUCCESS, 2 SUCCESS");
}

TEST(Requester, FailsOnAResponseOfTheWrongKindOrSize) {
    const std::vector<Forged> responses = {
        {kAtomicAcknowledge}, {kReadResponseOnly, 0, 12}, {kReadResponseFirst, 0, 8}};
    for (const Forged& response : responses) {
        Pair pair;
        pair.cut();
        const auto before = pair.local.copy(0, 16);
        pair.read(1, 8);
        pair.run();
        pair.tell_requester(response);
        EXPECT_EQ(outcomes(pair.requester.send_cq), "1 BAD_RESP_ERR");
        EXPECT_EQ(pair.local.copy(0, 16), before);
    }
}

TEST(Requester, HoldsAFencedRequestUntilEarlierReadsAreAnswered) {
    Pair pair;
    pair.cut();
    Work fenced = pair.work(IBV_WR_RDMA_WRITE, 3, 8);
    fenced.flags |= IBV_SEND_FENCE;
    pair.read(1, 8);
    pair.write(2, 8);
    pair.requester.post(fenced);
    pair.run();
    EXPECT_EQ(pair.a.port.take_trace(), "READ 0, WRITE_ONLY 1");
    pair.tell_requester({kReadResponseOnly, 0, 8});
    ASSERT_EQ(pair.a.port.sent.size(), 1U);
    EXPECT_EQ(pair.a.port.sent[0].frame().payload()[0], Forged{}.fill);
}

TEST(Requester, KeepsNoMoreReadsAndAtomicsOutThanMaxRdAtomic) {
    Pair pair({.path = {.max_reads = 2}});
    pair.cut();
    pair.read(1, 8);
    pair.requester.post(pair.work(IBV_WR_ATOMIC_FETCH_AND_ADD, 2, 8));
    pair.read(3, 8);
    pair.read(4, 8);
    pair.run();
    EXPECT_EQ(pair.a.port.take_trace(), "READ 0, FETCH_ADD 1");
    pair.tell_requester({kReadResponseOnly, 0, 8});
    EXPECT_EQ(pair.a.port.take_trace(), "READ 2");
}

TEST(Rnr, WaitsAsLongAsTheSpecificationsTableSays) {
    // From code 2 on, the even codes double from 20 us and the odd ones from 30 us.
    const auto expected = [](uint8_t code) -> Nanos {
        if (code < 2) {
            return code == 0 ? 655'360us : 10us;
        }
        return (code % 2 == 0 ? 20us : 30us) * (1 << ((code / 2) - 1));
    };
    Testbed bed;
    for (uint8_t code = 0; code < 32; ++code) {
        bed.a.port.sent.clear();
        bed.add_connection({.rnr_retry = 1, .min_rnr_timer = code}).requester.post({});
        bed.run(1s);
        ASSERT_EQ(bed.a.port.sent.size(), 2U);
        const Nanos gap = bed.a.port.sent[1].time - bed.a.port.sent[0].time;
        EXPECT_EQ(gap, expected(code) + (2 * kDelay)) << "code " << int{code};
    }
}

TEST(Rnr, FailsAfterRnrRetryAttemptsWithoutTouchingTheRetryCount) {
    Pair pair({.path = {.timeout = 1, .retry_count = 0, .rnr_retry = 3}});
    pair.send(1, 8);
    pair.send(2, 8);
    pair.run(10ms);
    EXPECT_EQ(pair.b.port.take_trace(), "RNR 0, RNR 0, RNR 0, RNR 0");
    EXPECT_EQ(outcomes(pair.requester.send_cq), "1 RNR_RETRY_EXC_ERR, 2 WR_FLUSH_ERR");
    EXPECT_EQ(pair.a.counter("local_ack_timeout_err"), 0U);
    EXPECT_EQ(pair.responder.state(), IBV_QPS_RTS);
}

TEST(Rnr, TimeoutsDoNotUseUpRnrRetries) {
    Pair pair({.path = {.rnr_retry = 1}});
    pair.a.port.drop("SEND_ONLY 0", 5);
    pair.send(1, 8);
    ASSERT_TRUE(pair.executor.run_until([&] { return !pair.b.port.sent.empty(); }, 1s));
    pair.receive(9, 8);
    pair.run(1ms);
    EXPECT_EQ(outcomes(pair.requester.send_cq), "1 SUCCESS");
}

TEST(Rnr, SevenRetriesForEverAndEachQpCountsItsOwn) {
    Pair pair;
    const Connection other = pair.add_connection({});
    pair.send(1, 3 * kMtu);
    pair.run(100ms);
    pair.receive(9, 3 * kMtu);
    pair.run(1ms);
    EXPECT_EQ(outcomes(pair.requester.send_cq), "1 SUCCESS");
    EXPECT_TRUE(pair.regions_agree(3 * kMtu));
    EXPECT_GT(pair.responder.counter("out_of_buffer"), 256U);
    EXPECT_EQ(pair.requester.counter("rnr_nak_retry_err"), pair.responder.counter("out_of_buffer"));
    EXPECT_EQ(
        other.requester.counter("rnr_nak_retry_err") + other.responder.counter("out_of_buffer"),
        0U);
}

TEST(Rnr, TheTimerCanBeChangedInRts) {
    Pair pair;
    pair.responder.modify({.mask = IBV_QP_MIN_RNR_TIMER, .attributes = {.min_rnr_timer = 21}});
    pair.send(1, 8);
    pair.run();
    ASSERT_EQ(pair.b.port.sent.size(), 1U);
    EXPECT_EQ(pair.b.port.sent[0].frame().aeth().syndrome, 0x20 + 21);
}

TEST(Rnr, AWriteWithImmediateRepeatsOnlyItsLastPacket) {
    Pair pair;
    pair.requester.post(pair.work(IBV_WR_RDMA_WRITE_WITH_IMM, 1, 2 * kMtu));
    pair.run();
    pair.responder.post_receive(9);
    pair.run(1ms);
    EXPECT_EQ(pair.a.port.take_trace(), "WRITE_FIRST 0, WRITE_LAST_IMM 1, WRITE_LAST_IMM 1");
    EXPECT_EQ(outcomes(pair.responder.receive_cq), "9 SUCCESS");
    EXPECT_TRUE(pair.regions_agree(2 * kMtu));
}

}  // namespace
}  // namespace ronic::test
