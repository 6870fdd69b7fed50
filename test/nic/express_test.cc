// The short cuts for common packets change nothing: not a frame, a byte, a completion or a counter.
#include <rapidcheck/gtest.h>

#include "nic/objects/context.h"
#include "nic/objects/survey.h"
#include "test/nic/fixture/pair.h"

namespace ronic::test {
namespace {

// All that can be seen of a run.
struct Observed {
    std::vector<Captured> requests;
    std::vector<Captured> responses;
    std::vector<std::byte> memory;
    std::string completions;
    std::vector<CounterValues> counters;
};

// Mostly work that suits the express path, with now and then something that does not.
class PlainWork : public Pair {
public:
    PlainWork(uint64_t seed, bool express) : Pair(options_for(seed, express)), random_(seed) {
        if (random_.chance(0.4)) {
            a.port.hook = [this](const wire::Frame& frame, wire::Bytes bytes) {
                garble_now_and_then(frame, bytes);
                return true;
            };
        }
    }

    Observed observe() {
        for (uint64_t id = 0; id < kRequests; ++id) {
            responder.try_post_receive(id, {remote.sge(random_.below(kMtu), kLongest)});
            requester.try_post(draw_work(id));
            if (random_.chance(0.005)) {
                requester.send_ring.slot(random_.next())[random_.below(kCacheLine)] ^= std::byte{1};
            }
            if (random_.chance(0.2)) {
                run(Nanos(random_.below(3000)));
            }
        }
        run(50ms);
        const auto of_qp = [](const Qp& qp) {
            return nic::named(qp.context.qp(qp.handle).context().counters);
        };
        return {a.port.sent,
                b.port.sent,
                remote.copy(0, kRegionSize),
                outcomes(requester.send_cq) + outcomes(responder.receive_cq),
                {a.nic.counters(), b.nic.counters(), of_qp(requester), of_qp(responder)}};
    }

private:
    static constexpr uint64_t kRequests = 60;
    static constexpr size_t kLongest = 12'000;

    static Options options_for(uint64_t seed, bool express) {
        Random random(~seed);
        Options options{.tier = random.chance(0.8) ? Tier::kDirect : Tier::kMixed, .seed = seed};
        options.faults.loss = random.chance(0.5) ? 0.03 : 0;
        options.faults.duplication = random.chance(0.3) ? 0.03 : 0;
        options.nic.transport.express = express;
        options.nic.transport.window_packets = random.chance(0.3) ? 5 : 512;
        options.nic.scheduler.credits = 1U << random.below(8);
        options.nic.scheduler.quantum_bytes = random.chance(0.3) ? 3000 : 256 * 1024;
        options.qp.depth = 64;
        options.path.mtu = 256U << random.below(5);
        options.path.first_psn = wire::kMask24 - static_cast<uint32_t>(random.below(100));
        options.path.gid_index = static_cast<uint8_t>(random.below(2));
        return options;
    }

    Work draw_work(uint64_t id) {
        constexpr std::array kOpcodes = {
            IBV_WR_RDMA_WRITE, IBV_WR_RDMA_WRITE,    IBV_WR_RDMA_WRITE, IBV_WR_RDMA_WRITE_WITH_IMM,
            IBV_WR_SEND,       IBV_WR_SEND_WITH_IMM, IBV_WR_RDMA_READ};
        // Runs of like messages have short cuts of their own.
        if (random_.chance(variety_)) {
            opcode_ = kOpcodes[random_.below(kOpcodes.size())];
            size_ = random_.below(random_.chance(0.5) ? 200 : kLongest);
        }
        const ibv_wr_opcode opcode = opcode_;
        const size_t size = size_;
        const size_t from = random_.below(kRegionSize - size);
        const size_t to = random_.chance(0.005) ? kRegionSize - 100 : random_.below(2 * kLongest);
        Work work{opcode, id, {local.sge(from, size)}, remote.at(to), 0};
        work.immediate = static_cast<uint32_t>(id);
        work.flags |= random_.chance(0.3) ? IBV_SEND_SIGNALED : 0;
        work.flags |= random_.chance(0.2) ? IBV_SEND_SOLICITED : 0;
        work.flags |= random_.chance(0.05) ? IBV_SEND_FENCE : 0;
        if (size < 200 && opcode != IBV_WR_RDMA_READ && random_.chance(0.3)) {
            work.flags |= IBV_SEND_INLINE;
            work.sges[0].addr = reinterpret_cast<uintptr_t>(&local.bytes[from]);
        }
        return work;
    }

    void garble_now_and_then(const wire::Frame& frame, wire::Bytes bytes) {
        if (frame.is_v4() && random_.chance(0.02)) {
            constexpr size_t kBth = wire::kEthernetSize + wire::ipv4::kSize + wire::udp::kSize;
            const size_t at = kBth + random_.below(frame.info().headers_size);
            bytes[at] ^= std::byte{1} << random_.below(8);
            reseal(bytes);
        }
    }

    Random random_;
    double variety_ = random_.chance(0.5) ? 1.0 : 0.1;
    ibv_wr_opcode opcode_ = IBV_WR_RDMA_WRITE;
    size_t size_ = 64;
};

RC_GTEST_PROP(Express, DoesWhatTheGeneralRolesDo, ()) {
    const auto seed =
        *rc::gen::noShrink(rc::gen::resize(rc::kNominalSize, rc::gen::arbitrary<uint64_t>()));
    const Observed express = PlainWork(seed, true).observe();
    const Observed general = PlainWork(seed, false).observe();
    RC_ASSERT(express.completions == general.completions);
    RC_ASSERT(express.counters == general.counters);
    RC_ASSERT(std::ranges::equal(express.requests, general.requests));
    RC_ASSERT(std::ranges::equal(express.responses, general.responses));
    RC_ASSERT(std::ranges::equal(express.memory, general.memory));
}

// rx takes a frame's headers on trust if they repeat the last, and leaves a long frame's ICRC for
// later. So the damage is done in the middle of a burst.
class DamagedInABurst : public testing::TestWithParam<uint32_t> {};

TEST_P(DamagedInABurst, AFrameIsDroppedAndNoneOfItLands) {
    const uint32_t mtu = GetParam();
    Pair pair({.path = {.mtu = mtu, .timeout = 0}});
    pair.cut();
    using enum wire::Operation;
    const auto packet = [&](wire::Operation operation, uint32_t psn, std::byte fill) {
        return pair.for_responder({.operation = operation,
                                   .psn = psn,
                                   .size = mtu,
                                   .reth = pair.reth(0, Pair::kRegionSize),
                                   .fill = fill});
    };
    pair.deliver(pair.b, packet(kWriteFirst, 0, std::byte{1}));
    // Of the MAC, the destination address, the QP, the PSN, the payload and the ICRC.
    const std::vector<size_t> places = {5, 33, 49, 53, 54, 53 + mtu, 57 + mtu};
    uint32_t psn = 1;
    for (const size_t place : places) {
        const std::vector<std::byte> before = pair.remote.copy(size_t{psn + 1} * mtu, mtu);
        FrameBytes damaged = packet(kWriteMiddle, psn + 1, std::byte{3});
        damaged.at(place) ^= std::byte{0x10};
        pair.b.port.inject(packet(kWriteMiddle, psn, std::byte{2}));
        pair.deliver(pair.b, damaged);
        EXPECT_EQ(pair.remote.copy(size_t{psn} * mtu, mtu), std::vector(mtu, std::byte{2}));
        EXPECT_EQ(pair.remote.copy(size_t{++psn} * mtu, mtu), before) << place;
    }
    EXPECT_EQ(pair.b.counter("drop_other_destination"), 1U);
    EXPECT_EQ(pair.b.counter("drop_malformed"), 1U);
    EXPECT_EQ(pair.b.counter("icrc_errors"), places.size() - 2);
    EXPECT_EQ(pair.b.counter("out_of_sequence") + pair.b.counter("drop_unknown_qp"), 0U);
}

INSTANTIATE_TEST_SUITE_P(Express, DamagedInABurst, testing::Values(256, 1024, 4096));

// The key is looked up once for a run of like WRITEs, and each is then held to that range.
TEST(Express, AWriteThatOverrunsItsRegionAmongLikeOnesChangesNothing) {
    constexpr uint32_t kSize = 64;
    constexpr size_t kLastPlace = Pair::kRegionSize - kSize;
    Pair pair({.path = {.timeout = 0}});
    pair.cut();
    const auto write = [&](uint32_t psn, size_t place) {
        return pair.for_responder({.operation = wire::Operation::kWriteOnly,
                                   .psn = psn,
                                   .size = kSize,
                                   .reth = pair.reth(place, kSize),
                                   .fill = static_cast<std::byte>(psn)});
    };
    pair.deliver(pair.b, write(0, 0));
    pair.b.port.inject(write(1, 0));
    pair.b.port.inject(write(2, kLastPlace));
    pair.b.port.inject(write(3, kSize));
    pair.deliver(pair.b, write(4, kLastPlace + 1));
    EXPECT_EQ(pair.remote.copy(kSize, kSize), std::vector(kSize, std::byte{3}));
    EXPECT_EQ(pair.remote.copy(kLastPlace, kSize), std::vector(kSize, std::byte{2}));
    EXPECT_EQ(pair.b.counter("resp_remote_access_errors"), 1U);
    EXPECT_EQ(pair.b.counter("rx_write_requests"), 4U);
}

}  // namespace
}  // namespace ronic::test
