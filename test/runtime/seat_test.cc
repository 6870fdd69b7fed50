// Which polls an lcore may skip.
#include "runtime/seat.h"

#include <gtest/gtest.h>

#include <array>

namespace ronic::runtime {
namespace {

using namespace std::chrono_literals;

constexpr Instant kStart{1s};

class Sitter final : public dataplane::Stage {
public:
    explicit Sitter(Habit habit = Habit::kThorough) : Stage(habit) {}

    bool poll(Instant /*now*/) override { return false; }
    bool watches() const override { return watching; }
    Instant next_deadline() const override { return deadline; }

    bool watching = false;
    Instant deadline = kNever;
};

bool due_after_a_poll(Seat& seat, Nanos later, bool lcore_is_idle = true) {
    seat.before_poll();
    seat.after_poll(kStart);
    return seat.due(kStart + later, lcore_is_idle);
}

TEST(Seat, AThoroughStageIsSkippedUntilItIsWokenOrItsDeadlineComes) {
    Sitter stage;
    Seat seat(stage, true);
    EXPECT_TRUE(seat.due(kStart, false));
    EXPECT_FALSE(due_after_a_poll(seat, 10us));
    stage.wake();
    EXPECT_TRUE(seat.due(kStart, false));

    stage.deadline = kStart + 5us;
    EXPECT_FALSE(due_after_a_poll(seat, 4us));
    EXPECT_TRUE(seat.due(stage.deadline, false));
}

TEST(Seat, AWakeDuringThePollIsKept) {
    Sitter stage;
    Seat seat(stage, true);
    seat.before_poll();
    stage.wake();
    seat.after_poll(kStart);
    EXPECT_TRUE(seat.due(kStart, false));
}

TEST(Seat, AStageWhoseWorkMayComeUnheardIsNeverSkippedWhenIdleOrForLong) {
    Sitter plain(dataplane::Stage::Habit::kPlain);
    Sitter watcher;
    watcher.watching = true;
    Sitter among_lcores;
    std::array<Seat, 3> seats = {{{plain, true}, {watcher, true}, {among_lcores, false}}};
    for (Seat& seat : seats) {
        EXPECT_TRUE(due_after_a_poll(seat, 0us));
        EXPECT_TRUE(due_after_a_poll(seat, 2us, false));
    }
}

}  // namespace
}  // namespace ronic::runtime
