// What counts as an lcore being behind.
#include "runtime/lag.h"

#include <gtest/gtest.h>

namespace ronic::runtime {
namespace {

using namespace std::chrono_literals;

Instant after(Nanos time) {
    return Instant(1s + time);
}

class Lag : public testing::Test {
public:
    Lag() { meter.on_caught_up(after(0us)); }

    // Works for `busy` in rounds of `round`, and then has nothing to do for `idle`.
    void work(Nanos busy, Nanos idle, Nanos round = 50us) {
        for (const Instant end = now + busy; now < end;) {
            now += round;
            rings += alarm.rings(meter.on_work(now), now) ? 1 : 0;
        }
        now += idle;
        meter.on_caught_up(now);
    }

    LagMeter meter;
    LagAlarm alarm;
    Instant now = after(0us);
    int rings = 0;
};

TEST_F(Lag, IsNothingWhileEachBurstOfWorkSoonEnds) {
    for (Nanos start = 0us; start < 10ms; start += 100us) {
        meter.on_work(after(start + 99us));
        meter.on_caught_up(after(start + 100us));
    }
    const LagMeter::Reading reading = meter.take(after(10ms));
    EXPECT_EQ(reading.behind, 0us);
    EXPECT_EQ(reading.longest, 99us);
}

TEST_F(Lag, IsAPauseAfterWhichWorkWasWaiting) {
    meter.on_work(after(5ms));
    meter.on_caught_up(after(5001us));
    const LagMeter::Reading reading = meter.take(after(5002us));
    EXPECT_EQ(reading.behind, 5ms - LagMeter::kTolerance);
    EXPECT_EQ(reading.longest, 5ms);
}

TEST_F(Lag, IsNotAPauseInWhichNothingCame) {
    meter.on_work(after(1us));
    meter.on_caught_up(after(5ms));
    EXPECT_EQ(meter.take(after(5001us)).behind, 0us);
}

TEST_F(Lag, IsWorkWithoutEndAndEachReadingHasItsOwnPart) {
    meter.on_work(after(1ms));
    EXPECT_EQ(meter.take(after(2ms)).behind, 2ms - LagMeter::kTolerance);
    meter.on_work(after(3ms));
    EXPECT_EQ(meter.take(after(5ms)).behind, 3ms - LagMeter::kTolerance);
}

TEST_F(Lag, WorkWithoutEndSoonRingsTheAlarmAndThenOnceAMinute) {
    work(6ms, 1us);
    EXPECT_EQ(rings, 1);
    work(59s, 1us, 1ms);
    EXPECT_EQ(rings, 1);
    work(2s, 1us, 1ms);
    EXPECT_EQ(rings, 2);
}

TEST_F(Lag, ShortBurstsOfTooMuchWorkDoNotAddUp) {
    for (int burst = 0; burst < 100; ++burst) {
        work(4ms, 20ms);
    }
    EXPECT_EQ(rings, 0);
}

TEST_F(Lag, NeitherOneLongPauseNorShortOnesNowAndThenRingTheAlarm) {
    work(1s, 10ms, 1s);
    for (int pause = 0; pause < 1000; ++pause) {
        work(3ms, 12ms, 3ms);
    }
    EXPECT_EQ(rings, 0);
}

TEST_F(Lag, BeingKeptFromTheCpuForHalfOfTheTimeRingsTheAlarm) {
    for (int pause = 0; pause < 50; ++pause) {
        work(3ms, 3ms, 3ms);
    }
    EXPECT_EQ(rings, 1);
}

}  // namespace
}  // namespace ronic::runtime
