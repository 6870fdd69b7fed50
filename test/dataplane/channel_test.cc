// Channels between stages, and the virtual-time executor that their wake-ups drive.
#include "dataplane/channel.h"

#include <gtest/gtest.h>

#include <thread>

#include "sim/executor.h"

namespace ronic::dataplane {
namespace {

using namespace std::chrono_literals;

// Pushes the numbers up to `total`, as fast as there is room.
struct Producer : Stage {
    Producer(Channel<uint32_t>& output, uint32_t count) : channel(output), total(count) {}

    bool poll(Instant /*now*/) override {
        const uint32_t before = next;
        while (next != total && channel.room() != 0) {
            channel.push(next++);
        }
        channel.publish();
        return next != before;
    }

    Channel<uint32_t>& channel;
    uint32_t total;
    uint32_t next = 0;
};

// Takes up to three numbers each `pause`, and counts those that are in their place.
struct Consumer : Stage {
    Consumer(Channel<uint32_t>& input, Nanos every) : channel(input), pause(every) {}

    bool poll(Instant now) override {
        ++polls;
        const auto check = [&](uint32_t number) { in_order += number == taken++ ? 1 : 0; };
        if (now < ready_at || channel.drain(3, check) == 0) {
            return false;
        }
        ready_at = now + pause;
        return true;
    }

    Instant next_deadline() const override { return channel.waiting() != 0 ? ready_at : kNever; }

    Channel<uint32_t>& channel;
    Nanos pause;
    Instant ready_at{};
    uint32_t taken = 0;
    uint32_t in_order = 0;
    uint32_t polls = 0;
};

struct Line {
    Line(uint32_t total, Nanos pause) : producer(channel, total), consumer(channel, pause) {
        channel.connect(producer, consumer);
    }

    void run_on(sim::Executor& executor) {
        executor.add(consumer);
        executor.add(producer);
    }

    Channel<uint32_t> channel{8};
    Producer producer;
    Consumer consumer;
};

TEST(Channel, ShowsNothingUntilItIsPublished) {
    Line line(0, 0ns);
    line.channel.push(7);
    EXPECT_EQ(line.channel.room(), 7U);
    EXPECT_EQ(line.channel.waiting(), 0U);
    line.channel.publish();
    ASSERT_EQ(line.channel.waiting(), 1U);
    EXPECT_EQ(line.channel[0], 7U);
}

TEST(Channel, KeepsOrderAcrossTwoThreads) {
    constexpr uint32_t kTotal = 50'000;
    // Spinning would cost a scheduler quantum a lap when the two share a core.
    const auto poll = [](Stage& stage) {
        if (!stage.poll({})) {
            std::this_thread::sleep_for(1us);
        }
    };
    Channel<uint32_t> wide(1024);
    Producer producer(wide, kTotal);
    Consumer consumer(wide, 0ns);
    wide.connect(producer, consumer);
    const std::jthread thread([&] {
        while (producer.next != kTotal) {
            poll(producer);
        }
    });
    while (consumer.taken != kTotal) {
        poll(consumer);
    }
    EXPECT_EQ(consumer.in_order, kTotal);
}

TEST(VirtualTime, APushAndAFreedSlotEachWakeTheOtherEnd) {
    Line line(300, 1h);
    sim::Executor executor;
    line.run_on(executor);
    EXPECT_TRUE(executor.run_until([&] { return line.consumer.in_order == 300; }, Nanos::max()));
    EXPECT_EQ(executor.now(), Instant(99h));
}

TEST(VirtualTime, StopsAtItsLimitHavingRunWhatIsDueThen) {
    Line line(300, 1us);
    sim::Executor executor;
    line.run_on(executor);
    EXPECT_FALSE(executor.run_until([&] { return line.consumer.taken == 300; }, 2us));
    EXPECT_EQ(executor.now(), Instant(2us));
    EXPECT_EQ(line.consumer.taken, 9U);
}

TEST(VirtualTime, PollsAnIdleStageOnlyAfterAChangeToIt) {
    Line busy(300, 1us);
    Line idle(0, 0ns);
    sim::Executor executor;
    busy.run_on(executor);
    idle.run_on(executor);
    executor.run_for(0ns);
    const uint32_t polls = idle.consumer.polls;
    executor.run_for(1s);
    EXPECT_EQ(idle.consumer.polls, polls);
    executor.run_on(idle.producer, [&](Instant /*now*/) { idle.producer.total = 1; });
    executor.run_for(0ns);
    EXPECT_EQ(idle.consumer.taken, 1U);
}

}  // namespace
}  // namespace ronic::dataplane
