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
        : stage_(seated),
          hears_wakes_(hears_wakes),
          announced_(hears_wakes && seated.thorough() && !seated.watches()) {
        if (hears_wakes) {
            stage_.set_waker(this);
        }
    }

    dataplane::Stage& stage() const { return stage_; }

    // A stage whose work may come unannounced is skipped only for a moment, and only while others
    // have work. That lets a lone message through with few polls between its steps.
    bool due(Instant now, bool lcore_is_idle) const {
        return due_.load(std::memory_order_relaxed) <= now || (lcore_is_idle && !announced_);
    }

    void wake() override { due_.store({}, std::memory_order_relaxed); }

    // Around each poll. A stage may wake itself in between.
    void before_poll() {
        if (hears_wakes_) {
            due_.store(kNever, std::memory_order_relaxed);
        }
    }
    void after_poll(Instant now) {
        if (due_.load(std::memory_order_relaxed) == kNever) {
            const Instant next =
                announced_ ? std::min(stage_.next_deadline(), now + kLongestSkip) : now + kMoment;
            due_.store(next, std::memory_order_relaxed);
        }
    }

private:
    // A wake from another thread can be overwritten, and is then only this late.
    static constexpr Nanos kLongestSkip = std::chrono::microseconds(100);
    static constexpr Nanos kMoment = std::chrono::microseconds(1);

    dataplane::Stage& stage_;
    bool hears_wakes_;
    bool announced_;
    std::atomic<Instant> due_{};
};

}  // namespace ronic::runtime
