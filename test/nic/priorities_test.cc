// Global priorities: which packet goes first, and which priority it carries.
#include "test/nic/fixture/pair.h"

namespace ronic::test {
namespace {

using Measure = sched::SizeRule::Measure;

Options by_size(Measure measure, bool selective) {
    Options options{.nic = {.link_rate = BitRate::gbps(10), .scheduler = {.credits = 1}}};
    options.nic.transport.extensions.priorities = {measure, {kMtu, 3 * kMtu}};
    options.nic.transport.extensions.selective.enabled = selective;
    return options;
}

// A digit for each frame since the last call.
std::string priorities_from(Host& host) {
    std::string digits;
    for (const Captured& each : std::exchange(host.port.sent, {})) {
        digits += std::to_string(wire::priority_of(each.bytes, nic::PriorityTables().by_dscp));
    }
    return digits;
}

// After a first exchange, in which each end learns what the other takes.
std::string priorities_of_five_packets(const Options& options, ibv_wr_opcode opcode) {
    Pair pair(options);
    pair.write(1, 8);
    pair.run();
    Host& source = opcode == IBV_WR_RDMA_READ ? pair.b : pair.a;
    source.port.sent.clear();
    pair.requester.post(pair.work(opcode, 2, 5 * kMtu));
    pair.run();
    EXPECT_TRUE(pair.regions_agree(5 * kMtu));
    return priorities_from(source);
}

TEST(GlobalPriorities, RiseAsAMessageNearsItsEndInRequestsAndResponses) {
    for (const ibv_wr_opcode opcode : {IBV_WR_RDMA_WRITE, IBV_WR_RDMA_READ}) {
        EXPECT_EQ(priorities_of_five_packets(by_size(Measure::kRemaining, true), opcode), "00112");
        EXPECT_EQ(priorities_of_five_packets(by_size(Measure::kWhole, true), opcode), "00000");
    }
}

TEST(GlobalPriorities, ChangeTowardsAStandardPeerOnlyWhileNothingIsUnderWay) {
    Pair pair(by_size(Measure::kRemaining, false));
    pair.write(1, 2 * kMtu);
    pair.write(2, 8);
    pair.run();
    pair.write(3, 8);
    pair.run();
    EXPECT_EQ(priorities_from(pair.a), "1112");
    EXPECT_EQ(priorities_from(pair.b).find_first_not_of('7'), std::string::npos);
}

// How many of a long message's packets leave before a shorter one, posted later, has gone.
size_t packets_before_the_shorter_ends(const Options& options) {
    Pair pair(options);
    const Connection other = pair.add_connection({});
    pair.write(1, 100 * kMtu);
    pair.run(10us);
    pair.a.port.sent.clear();
    other.requester.post(pair.work(IBV_WR_RDMA_WRITE, 2, 3 * kMtu));
    pair.run();
    size_t place = pair.a.port.sent.size();
    while (pair.a.port.sent.at(--place).frame().destination_qp() != other.responder.number) {
    }
    return place - 2;
}

TEST(GlobalPriorities, HaveTheArbiterServeTheShorterMessageFirst) {
    Options options = by_size(Measure::kRemaining, false);
    EXPECT_LE(packets_before_the_shorter_ends(options), 1U);
    options.nic.transport.extensions.priorities.in_host = false;
    EXPECT_GE(packets_before_the_shorter_ends(options), 3U);
}

TEST(GlobalPriorities, LetALongMessageFinishUnderAFloodOfShortOnes) {
    Options options = by_size(Measure::kRemaining, false);
    options.nic.scheduler.parameters[{"strict", "guard_kb"}] = 10;
    Pair pair(options);
    const Connection flood = pair.add_connection({});
    for (uint32_t id = 0; id < options.qp.depth; ++id) {
        flood.requester.post(pair.work(IBV_WR_RDMA_WRITE, id, kMtu));
    }
    pair.write(1, 10 * kMtu);
    pair.run(150us);
    EXPECT_EQ(outcomes(pair.requester.send_cq), "1 SUCCESS");
    EXPECT_LT(flood.requester.send_cq.drain().size(), options.qp.depth);
}

}  // namespace
}  // namespace ronic::test
