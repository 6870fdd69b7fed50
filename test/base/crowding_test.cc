#include "base/crowding.h"

#include <gtest/gtest.h>

namespace ronic {
namespace {

using namespace std::chrono_literals;

class Crowded : public testing::Test {
public:
    Crowded() { crowding.on_running(now); }

    bool after_gap(Nanos gap, bool preempted) {
        preemptions += preempted ? 1 : 0;
        now += gap;
        crowding.on_running(now);
        return crowding.crowded(now);
    }

    static inline long preemptions = 0;
    Crowding crowding{[] { return preemptions; }};
    Instant now{1h};
};

TEST_F(Crowded, TakesTwoLostSlicesAndThenLastsAWhile) {
    EXPECT_FALSE(after_gap(3ms, true));
    EXPECT_TRUE(after_gap(3ms, true));
    EXPECT_TRUE(crowding.crowded(now + 100ms));
    EXPECT_FALSE(crowding.crowded(now + 1s));
}

TEST_F(Crowded, IsNotItsOwnWorkItsSleepOrShortOrRareLosses) {
    after_gap(3ms, true);
    EXPECT_FALSE(after_gap(3ms, false));
    EXPECT_FALSE(after_gap(100us, true));
    crowding.on_leaving();
    EXPECT_FALSE(after_gap(3ms, true));
    EXPECT_FALSE(after_gap(100ms, true));
}

}  // namespace
}  // namespace ronic
