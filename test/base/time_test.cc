// The timer wheel and the pacer.
#include <gtest/gtest.h>

#include <set>

#include "base/pacer.h"
#include "base/random.h"
#include "base/timer_wheel.h"

namespace ronic {
namespace {

using namespace std::chrono_literals;

// A wheel beside the sorted list that it must agree with.
class CheckedWheel {
public:
    void arm(Timer& timer, Nanos delay) {
        sorted_.erase({timer.deadline(), &timer});
        wheel_.arm(timer, now_ + delay);
        sorted_.emplace(now_ + delay, &timer);
    }

    void cancel(Timer& timer) {
        sorted_.erase({timer.deadline(), &timer});
        timer.cancel();
    }

    void advance(Nanos duration) {
        ASSERT_LE(wheel_.next_deadline(), earliest());
        now_ += duration;
        while (Timer* due = wheel_.pop_due(now_)) {
            ASSERT_LE(due->deadline(), now_);
            ASSERT_EQ(due->deadline(), earliest());
            ASSERT_EQ(sorted_.erase({due->deadline(), due}), 1U);
        }
        ASSERT_GT(earliest(), now_);
        ASSERT_GT(wheel_.next_deadline(), now_);
    }

private:
    Instant earliest() const { return sorted_.empty() ? kNever : sorted_.begin()->first; }

    TimerWheel wheel_;
    std::set<std::pair<Instant, Timer*>> sorted_;
    Instant now_{};
};

TEST(TimerWheel, AgreesWithASortedListFromNanosecondsToDays) {
    for (uint64_t seed = 1; seed <= 50 && !HasFailure(); ++seed) {
        SCOPED_TRACE(seed);
        Random random(seed);
        const auto any_scale = [&] { return Nanos(random.below(uint64_t{1} << random.below(48))); };
        CheckedWheel wheel;
        std::array<Timer, 40> timers;
        for (int step = 0; step < 2000 && !HasFailure(); ++step) {
            Timer& timer = timers[random.below(timers.size())];
            if (random.chance(0.6)) {
                wheel.arm(timer, any_scale());
            } else if (random.chance(0.3)) {
                wheel.cancel(timer);
            } else {
                wheel.advance(any_scale());
            }
        }
    }
}

TEST(TimerWheel, ADeadlineInThePastIsDueAtOnce) {
    TimerWheel wheel;
    Timer timer;
    wheel.arm(timer, Instant(1s));
    EXPECT_EQ(wheel.pop_due(Instant(1s) - 1ns), nullptr);
    EXPECT_EQ(wheel.pop_due(Instant(1s)), &timer);
    wheel.arm(timer, Instant(-1s));
    EXPECT_EQ(wheel.pop_due(Instant(1s)), &timer);
}

TEST(TimerWheel, ForgetsATimerThatIsDestroyed) {
    TimerWheel wheel;
    {
        Timer timer;
        wheel.arm(timer, Instant(1ms));
    }
    EXPECT_EQ(wheel.pop_due(Instant(1s)), nullptr);
    EXPECT_EQ(wheel.next_deadline(), kNever);
}

TEST(Pacer, CarriesTheFractionOfANanosecond) {
    // Each takes 1.68 ns.
    Pacer pacer(BitRate::gbps(400));
    for (int count = 0; count < 1000; ++count) {
        pacer.charge(84, Instant{});
    }
    EXPECT_EQ(pacer.free_at(), Instant(1680ns));
}

TEST(Pacer, SavesNothingUpWhileIdle) {
    Pacer pacer(BitRate::gbps(8));
    pacer.charge(100, Instant(1s));
    EXPECT_EQ(pacer.free_at(), Instant(1s + 100ns));
}

TEST(Pacer, WithoutARateIsAlwaysFree) {
    Pacer pacer({});
    pacer.charge(100, Instant(1s));
    EXPECT_LE(pacer.free_at(), Instant(1s));
}

}  // namespace
}  // namespace ronic
