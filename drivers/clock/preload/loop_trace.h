// Tells from a thread's instructions, seen one at a time, whether it is waiting for memory.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

namespace ronic::clock_preload {

class LoopTrace {
public:
    // The thread as it is just before an instruction.
    struct Step {
        uint64_t address = 0;
        uint64_t state = 0;  // A digest of all its registers.
        // What a conditional instruction is about to decide by, and otherwise zero.
        uint64_t condition = 0;
        bool pauses = false;
    };

    enum class Finding : uint8_t {
        kUndecided,
        kComputes,
        // Every round is the same, so only a write by something else can end the loop.
        kSpins,
        // The loop counts its rounds, but either pauses or does not decide by the count.
        kMaySpin,
    };

    void restart() {
        count_ = 0;
        period_ = 0;
        same_state_ = true;
        same_conditions_ = true;
        pauses_ = false;
    }

    Finding add(const Step& step) {
        steps_[count_++] = step;
        if (period_ == 0) {
            period_ = count_ > 1 && step.address == steps_[0].address ? count_ - 1 : 0;
            return period_ == 0 && count_ > kLongestLoop ? Finding::kComputes : Finding::kUndecided;
        }
        const Step& before = steps_[count_ - 1 - period_];
        if (step.address != before.address) {
            return Finding::kComputes;
        }
        same_state_ &= step.state == before.state;
        same_conditions_ &= step.condition == before.condition;
        pauses_ |= step.pauses;
        if (same_state_ && count_ > kRoundsOfASpin * period_) {
            return Finding::kSpins;
        }
        if (count_ > kMostRounds * period_) {
            return same_conditions_ || pauses_ ? Finding::kMaySpin : Finding::kComputes;
        }
        return Finding::kUndecided;
    }

    // Once a loop has been found. They are the same wherever in it the trace began.
    uint64_t lowest_address() const { return lowest(&Step::address); }
    uint64_t lowest_state() const { return lowest(&Step::state); }

private:
    static constexpr size_t kLongestLoop = 96;
    // A counter in memory shows only in the parity flag, which is never the same thrice in a row.
    static constexpr size_t kRoundsOfASpin = 4;
    static constexpr size_t kMostRounds = 8;

    uint64_t lowest(uint64_t Step::* field) const {
        return (*std::ranges::min_element(steps_.begin(), steps_.begin() + period_, {}, field)).*
               field;
    }

    std::array<Step, (kMostRounds * kLongestLoop) + 1> steps_{};
    size_t count_ = 0;
    size_t period_ = 0;
    bool same_state_ = true;
    bool same_conditions_ = true;
    bool pauses_ = false;
};

}  // namespace ronic::clock_preload
