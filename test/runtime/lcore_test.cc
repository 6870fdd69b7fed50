// The real-time loop: whatever makes work gets it done, however near the lcore is to sleep.
#include "runtime/lcore.h"

#include <gtest/gtest.h>

#include <thread>

#include "base/random.h"

namespace ronic::runtime {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

// Does one job once its time has come.
class Worker final : public dataplane::Stage {
public:
    void give_job(Instant due = {}) { due_ = due; }

    bool finishes() {
        std::unique_lock lock(mutex_);
        return finished_.wait_for(lock, 10s, [&] { return due_.load() == kNever; });
    }

    bool poll(Instant now) override {
        ++polls;
        if (now < due_.load()) {
            return false;
        }
        const std::scoped_lock lock(mutex_);
        due_ = kNever;
        finished_.notify_one();
        return true;
    }

    // A job that is due at once sets no deadline, so only a wake-up gets it done.
    Instant next_deadline() const override {
        const Instant due = due_;
        return due == Instant{} ? kNever : due;
    }

    std::atomic<uint64_t> polls = 0;

private:
    std::atomic<Instant> due_ = kNever;
    std::mutex mutex_;
    std::condition_variable finished_;
};

class RunningLcore : public testing::Test {
public:
    RunningLcore() {
        lcore.add(worker);
        thread = std::jthread([this] { lcore.run(); });
    }
    ~RunningLcore() override { lcore.stop(); }

    Worker worker;
    Lcore lcore{{.spin = 0ns}};
    std::jthread thread;
};

TEST_F(RunningLcore, LosesNoWakeUp) {
    Random random(1);
    for (int round = 0; round < 2000; ++round) {
        const Instant until = Clock::now() + Nanos(random.below(3000));
        while (Clock::now() < until) {
        }
        worker.give_job();
        lcore.wake();
        ASSERT_TRUE(worker.finishes()) << "round " << round;
    }
}

TEST_F(RunningLcore, WakesEachTimeThatAWatchedDescriptorIsSignalled) {
    const Descriptor event = make_event_descriptor();
    lcore.watch(event.get());
    for (int round = 0; round < 3; ++round) {
        std::this_thread::sleep_for(2ms);
        worker.give_job();
        signal_event(event.get());
        ASSERT_TRUE(worker.finishes());
    }
}

TEST_F(RunningLcore, SleepsUntilADeadlineThatHasMovedEitherWay) {
    for (const Nanos first : {Nanos(1h), Nanos(5ms)}) {
        lcore.call([&](Instant now) { worker.give_job(now + first); });
        std::this_thread::sleep_for(2ms);
        lcore.call([&](Instant now) { worker.give_job(now + 20ms); });
        ASSERT_TRUE(worker.finishes());
    }
    EXPECT_LT(worker.polls, 5000U);
}

TEST_F(RunningLcore, RunsEveryCallersChangesOnItsOwnThread) {
    int calls = 0;
    const auto call_often = [&] {
        for (int count = 0; count < 200; ++count) {
            lcore.call([&](Instant /*now*/) {
                calls += std::this_thread::get_id() == thread.get_id() ? 1 : 0;
            });
        }
    };
    std::thread other(call_often);
    call_often();
    other.join();
    EXPECT_EQ(calls, 400);
}

TEST_F(RunningLcore, HandsAnExceptionBackToTheCallerAndGoesOn) {
    EXPECT_THROW(lcore.call([](Instant /*now*/) { throw std::range_error("refused"); }),
                 std::range_error);
    lcore.call([&](Instant /*now*/) { worker.give_job(); });
    EXPECT_TRUE(worker.finishes());
}

}  // namespace
}  // namespace ronic::runtime
