// What must hold when stages, programs and the control path are on different threads.
// tools/test-threads runs these under ThreadSanitizer.
#include <list>
#include <set>

#include "nic/objects/context.h"
#include "nic/objects/survey.h"
#include "nic/shards/shards.h"
#include "test/nic/fixture/stream.h"
#include "test/threads/rig.h"

namespace ronic::test {
namespace {

constexpr size_t kConnections = 4;

// A lost wake-up is then a hang, and not something that a retransmission mends.
constexpr PathOptions kNoTimeout{.timeout = 0};

// A program on each NIC.
struct Programs {
    explicit Programs(Rig& on) : rig(on) {}

    void join(const Qp& near, const Qp& far, const PathOptions& path, nic::Nic& far_nic) const {
        for (const auto& step : steps_to_rts(far_nic.gids()[1].bytes, far.number, path)) {
            near.modify(step);
        }
        for (const auto& step : steps_to_rts(rig.a().gids()[1].bytes, near.number, path)) {
            far.modify(step);
        }
    }

    // QPs of `a` that complete on one CQ, each facing a QP of `b`.
    std::vector<Qp*> connect(Cq& cq, size_t count = kConnections) {
        std::vector<Qp*> qps;
        while (qps.size() < count) {
            qps.push_back(&a.add_qp({}, cq, cq));
            join(*qps.back(), b.add_qp({.cq_depth = 1}), kNoTimeout, rig.b());
        }
        return qps;
    }

    Rig& rig;
    Program a{rig.a(), 1};
    Program b{rig.b(), 2};
};

class Placed : public testing::TestWithParam<Arrangement> {
public:
    // Random work both ways on several connections, of which one is within a NIC.
    void run_streams(const PathOptions& path) {
        constexpr size_t kOperations = 150;
        std::list<Stream> streams;
        for (size_t index = 0; index < kConnections; ++index) {
            Program& other = index == 0 ? programs.a : programs.b;
            const Stream::End near{programs.a, programs.a.add_qp()};
            const Stream::End far{other, other.add_qp()};
            programs.join(near.qp, far.qp, path, index == 0 ? rig.a() : rig.b());
            streams.emplace_back(near, far, kOperations, path.mtu, 2 * index);
            streams.emplace_back(far, near, kOperations, path.mtu, (2 * index) + 1);
        }
        ASSERT_TRUE(eventually(
            [&] { return std::ranges::count_if(streams, &Stream::step) == std::ssize(streams); }));
        std::ranges::for_each(streams, &Stream::check_the_end);
        EXPECT_EQ(std::ranges::count_if(streams, &Stream::failed), 0);
    }

    Rig rig{GetParam()};
    Programs programs{rig};
};

using enum runtime::Layout;
INSTANTIATE_TEST_SUITE_P(, Placed,
                         testing::Values(Arrangement{"PerStage", kPerStage},
                                         Arrangement{.name = "PerStageWithCaches",
                                                     .layout = kPerStage,
                                                     .models_caches = true},
                                         Arrangement{"TwoShardsOnTwoQueues", kSharded, 2, 2},
                                         Arrangement{"ThreeShardsOnOneQueue", kSharded, 3, 1}),
                         [](const auto& each) { return each.param.name; });

TEST_P(Placed, EveryByteArrivesOnceAndInOrder) {
    run_streams(kNoTimeout);
}

TEST_P(Placed, EveryByteArrivesThroughFaults) {
    for (nic::Nic* nic : {&rig.a(), &rig.b()}) {
        nic->set_faults({.loss = 0.002, .duplication = 0.02, .reordering = 0.01});
    }
    run_streams({.timeout = 16});
    EXPECT_GT(rig.a().counters().at("retransmitted_packets"), 0U);
}

// What the shell does.
void inspect_and_retune(const nic::Nic& nic) {
    EXPECT_GE(nic.counters().at("contexts"), 1U);
    nic::survey_qps(nic);
    nic::survey_cqs(nic);
    nic::survey_mrs(nic);
    for (uint32_t shard = 0; shard < nic.config().shards; ++shard) {
        nic::Pipeline& pipeline = nic.shards()[shard];
        std::vector<dataplane::StageLoad> loads(pipeline.stages().size());
        pipeline.time_stages(loads);
        pipeline.time_stages({});
    }
    nic.shards().at_schedulers(
        [&](nic::SchedulerStage& stage) { stage.reconfigure(nic.config().scheduler); });
    nic.shards().at_transports(
        [&](transport::Engine& engine) { engine.reconfigure(nic.config().transport); });
}

// It resets a QP, deregisters a region and ends, each with work in flight.
void visit_briefly(Rig& rig) {
    Programs visitor(rig);
    const Mr from = visitor.a.add_mr(8 * kPageSize);
    const Mr to = visitor.b.add_mr(8 * kPageSize);
    const std::vector<Qp*> qps = visitor.connect(visitor.a.add_cq(64), 2);
    for (size_t turn = 0; turn < 16; ++turn) {
        const size_t offset = turn % 2 * 4 * kPageSize;
        qps[turn % 2]->post({IBV_WR_RDMA_WRITE, turn, {from.sge(0, 4 * kPageSize)}, to.at(offset)});
    }
    qps[0]->move_to(IBV_QPS_RESET);
    visitor.a.deregister(from);
}

TEST_P(Placed, TrafficIsUnharmedWhileProgramsComeAndGoAndTheShellLooksOn) {
    const auto repeat = [](const std::function<void()>& action) {
        return std::jthread([action](const std::stop_token& stop) {
            for (int count = 0; count < 3 || !stop.stop_requested(); ++count) {
                action();
            }
        });
    };
    const std::jthread shell = repeat([&] { inspect_and_retune(rig.a()); });
    const std::jthread visitors = repeat([&] { visit_briefly(rig); });
    run_streams(kNoTimeout);
}

TEST_P(Placed, AtomicsFromAllQpsOnOneWordEachFindAnotherValue) {
    constexpr size_t kEach = 200;
    Cq& cq = programs.a.add_cq(1024);
    const std::vector<Qp*> qps = programs.connect(cq);
    for (const Tier tier : {Tier::kDirect, Tier::kCopied}) {
        const Mr results = programs.a.add_mr(kConnections * kEach * sizeof(uint64_t));
        const Mr counter = programs.b.add_mr(kPageSize, {tier});
        const uint64_t first = counter.word(0);
        // Between the read and the write, where another shard could get in.
        programs.b.space.on_write = tier == Tier::kCopied ? std::this_thread::yield : nullptr;
        for (size_t index = 0; index < kConnections * kEach; ++index) {
            qps[index % kConnections]->post({.opcode = IBV_WR_ATOMIC_FETCH_AND_ADD,
                                             .sges = {results.sge(index * 8, 8)},
                                             .remote = counter.at(0),
                                             .compare_or_add = 1});
        }
        size_t done = 0;
        ASSERT_TRUE(
            eventually([&] { return (done += cq.drain().size()) == kConnections * kEach; }));
        std::set<uint64_t> found;
        for (size_t index = 0; index < done; ++index) {
            found.insert(results.word(index * 8));
        }
        EXPECT_EQ(found.size(), done);
        EXPECT_EQ(counter.word(0), first + done);
    }
}

TEST_P(Placed, ACqOfAllQpsLosesNoEntryAndNoNotificationThroughResizes) {
    constexpr uint64_t kEach = 250;
    Cq& cq = programs.a.add_cq(1024);
    const std::vector<Qp*> qps = programs.connect(cq);
    std::map<uint32_t, uint64_t> next_id;
    size_t done = 0;
    const auto poll = [&] {
        for (const ibv_wc& completion : cq.drain()) {
            EXPECT_EQ(completion.status, IBV_WC_SUCCESS);
            EXPECT_EQ(completion.wr_id, next_id[completion.qp_num]++);
            ++done;
        }
    };
    for (uint64_t id = 0; id < kEach; ++id) {
        std::ranges::for_each(qps, [&](Qp* qp) { qp->post({IBV_WR_RDMA_WRITE, id}); });
        if (id % 10 == 0) {
            programs.a.resize(cq, id % 20 == 0 ? 2048 : 1024);
        }
        // It stays a few behind, so that entries are always on their way.
        while (done + 8 < (id + 1) * kConnections) {
            cq.reader.request_notification(false);
            const size_t before = done;
            poll();
            ASSERT_TRUE(done != before ||
                        eventually([&] { return !programs.a.notices->take().empty(); }));
        }
    }
    EXPECT_TRUE(eventually([&] {
        poll();
        return done == kEach * kConnections;
    }));
}

TEST_P(Placed, ADoorbellWakesTheLcoreOfItsQpHoweverNearThatIsToSleep) {
    Cq& cq = programs.a.add_cq(4);
    const std::vector<Qp*> qps = programs.connect(cq);
    Random random(1);
    for (uint64_t round = 0; round < 200; ++round) {
        qps[random.below(kConnections)]->post({IBV_WR_RDMA_WRITE, round});
        ASSERT_TRUE(eventually([&] { return !cq.drain().empty(); })) << "round " << round;
    }
}

}  // namespace
}  // namespace ronic::test
