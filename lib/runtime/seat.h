// A stage's place on an lcore, which knows whether polling it can be skipped.
#pragma once

#include <algorithm>
#include <atomic>

#include "dataplane/stage.h"

namespace ronic::runtime {

class Seat final : public dataplane::Waker {
public:
    // Only an lcore that has all the stages hears every wake, and so may skip any.
    Seat(dataplane::Stage& seated, bool hears_wakes)
        : stage_(seated), may_skip_(hears_wakes && seated.thorough() && !seated.watches()) {
        if (may_skip_) {
            stage_.set_waker(this);
        }
    }

    dataplane::Stage& stage() const { return stage_; }

    bool due(Instant now) const { return due_.load(std::memory_order_relaxed) <= now; }
    void wake() override { due_.store({}, std::memory_order_relaxed); }

    // Around each poll. A stage may wake itself in between.
    void before_poll() {
        if (may_skip_) {
            due_.store(kNever, std::memory_order_relaxed);
        }
    }
    void after_poll(Instant now) {
        if (!due(now)) {
            due_.store(std::min(stage_.next_deadline(), now + kLongestSkip),
                       std::memory_order_relaxed);
        }
    }

private:
    // A wake from another thread can be overwritten, and is then only this late.
    static constexpr Nanos kLongestSkip = std::chrono::microseconds(100);

    dataplane::Stage& stage_;
    bool may_skip_;
    std::atomic<Instant> due_{};
};

}  // namespace ronic::runtime
