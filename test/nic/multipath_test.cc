// Multipath: which source ports a QP's packets take, and what a peer without it sees.
#include <set>

#include "test/nic/fixture/pair.h"

namespace ronic::test {
namespace {

constexpr uint32_t kPaths = 8;

Options over_many_paths() {
    Options options{.faults = {.delay = 4us}, .path = {.timeout = 0}};
    options.nic.transport.extensions.multipath.paths = kPaths;
    options.nic.link_rate = BitRate::gbps(25);
    return options;
}

// Since the last call.
size_t take_ports_used(LinkEnd& port) {
    std::set<uint16_t> ports;
    for (const Captured& each : std::exchange(port.sent, {})) {
        ports.insert(each.frame().source_port());
    }
    return ports.size();
}

// The link stands for four paths, of which the first is in trouble.
bool on_bad_path(const wire::Frame& frame) {
    return frame.source_port() % 4 == 0;
}

// Returns how many of the packets of a later transfer take the bad path.
size_t bad_packets_once_settled(Pair& pair) {
    for (uint64_t id = 0; id < 2; ++id) {
        pair.a.port.sent.clear();
        for (int count = 0; count < 4; ++count) {
            pair.write(id, Pair::kRegionSize);
        }
        pair.run(2ms);
        EXPECT_EQ(pair.requester.send_cq.drain().size(), 4U);
    }
    return std::ranges::count_if(pair.a.port.sent, on_bad_path, &Captured::frame);
}

TEST(Multipath, SpreadsOnceThePeerIsKnownAndThenFromANewQpsFirstPacket) {
    Pair pair(over_many_paths());
    pair.write(1, kPaths * kMtu);
    pair.run();
    EXPECT_EQ(take_ports_used(pair.a.port), 1U);
    pair.add_connection({}).requester.post(pair.work(IBV_WR_RDMA_WRITE, 1, kPaths * kMtu));
    pair.run();
    EXPECT_EQ(take_ports_used(pair.a.port), kPaths);
    EXPECT_EQ(take_ports_used(pair.b.port), kPaths + 1);
}

TEST(Multipath, LeavesASlowPathWithoutRetransmitting) {
    Pair pair(over_many_paths());
    pair.a.port.detour = [](const wire::Frame& frame) { return on_bad_path(frame) ? 30us : 0us; };
    EXPECT_EQ(bad_packets_once_settled(pair), 0U);
    EXPECT_GE(pair.a.counter("paths_avoided"), 2U);
    EXPECT_EQ(pair.a.counter("retransmitted_packets"), 0U);
}

TEST(Multipath, LeavesAPathThatLosesEverythingBothWays) {
    Pair pair(over_many_paths());
    pair.a.port.hook = [](const wire::Frame& frame, wire::Bytes) { return !on_bad_path(frame); };
    pair.b.port.hook = pair.a.port.hook;
    EXPECT_EQ(bad_packets_once_settled(pair), 0U);
    EXPECT_TRUE(pair.regions_agree(Pair::kRegionSize));
}

TEST(Multipath, GetsThroughWhenTheQpsOwnPathIsDeadFromTheStart) {
    for (const ibv_wr_opcode opcode : {IBV_WR_RDMA_WRITE, IBV_WR_RDMA_READ}) {
        Pair pair(over_many_paths());
        const uint16_t own =
            wire::flow_source_port(0, pair.requester.number, pair.responder.number);
        pair.a.port.hook = [own](const wire::Frame& frame, wire::Bytes) {
            return frame.source_port() != own;
        };
        pair.b.port.hook = pair.a.port.hook;
        pair.requester.post(pair.work(opcode, 1, 20 * kMtu));
        pair.run(1ms);
        EXPECT_EQ(outcomes(pair.requester.send_cq), "1 SUCCESS");
        EXPECT_TRUE(pair.regions_agree(20 * kMtu));
    }
}

TEST(Multipath, GoesOnProbingOtherPathsUnderAShortTimeout) {
    Options options = over_many_paths();
    options.path.timeout = 6;
    Pair pair(options);
    std::set<uint16_t> dead;
    pair.a.port.hook = [&](const wire::Frame& frame, wire::Bytes) {
        if (dead.size() < 4) {
            dead.insert(frame.source_port());
        }
        return !dead.contains(frame.source_port());
    };
    pair.write(1, 8);
    pair.run(3ms);
    EXPECT_EQ(outcomes(pair.requester.send_cq), "1 SUCCESS");
}

TEST(Multipath, FallsBackWhenARememberedPeerHasLostTheExtension) {
    Pair pair(over_many_paths());
    pair.write(1, 8);
    pair.run();
    // A peer that never sees the bits answers as one without the extension does.
    pair.a.port.hook = [](const wire::Frame& frame, wire::Bytes bytes) {
        constexpr size_t kBits = wire::kEthernetSize + wire::ipv4::kSize + wire::udp::kSize + 8;
        wire::store8(&bytes[kBits], frame.ack_request() ? 0x80 : 0);
        reseal(bytes);
        return true;
    };
    pair.a.port.detour = [](const wire::Frame& frame) { return frame.source_port() % 4 * 1us; };
    pair.a.port.sent.clear();
    for (const bool spreads : {true, false}) {
        Qp& requester = pair.add_connection({}).requester;
        requester.post(pair.work(IBV_WR_RDMA_WRITE, 1, 100 * kMtu));
        pair.run(5ms);
        EXPECT_EQ(outcomes(requester.send_cq), "1 SUCCESS");
        EXPECT_EQ(take_ports_used(pair.a.port) > 1, spreads);
    }
    EXPECT_TRUE(pair.regions_agree(100 * kMtu));
}

TEST(Multipath, AtOneEndOnlyLeavesTheFramesStandardAfterTheFirstAnswer) {
    const auto later_frames = [](uint32_t paths_of_a, uint32_t paths_of_b) {
        Options options;
        options.nic.transport.extensions.multipath.paths = paths_of_a;
        options.extensions_of_b = {.multipath = {paths_of_b}};
        Pair pair(options);
        pair.write(1, 8);
        pair.run();
        pair.a.port.sent.clear();
        pair.a.port.drop("WRITE_MIDDLE 3");
        pair.write(2, 8 * kMtu);
        pair.read(3, 8 * kMtu);
        pair.run(5ms);
        EXPECT_EQ(outcomes(pair.requester.send_cq), "1 SUCCESS, 2 SUCCESS, 3 SUCCESS");
        return std::pair(pair.a.port.sent, pair.b.port.sent);
    };
    EXPECT_TRUE(later_frames(kPaths, 1) == later_frames(1, 1));
    EXPECT_TRUE(later_frames(1, kPaths) == later_frames(1, 1));
}

}  // namespace
}  // namespace ronic::test
