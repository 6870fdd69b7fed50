// Runs stages in virtual time, on the caller's thread and the same way every time.
//
// A poll takes no time. Each stage sleeps as if it had an lcore to itself, until a waker or its own
// deadline calls it, so a wake-up that a stage forgets shows here as a stall.
#pragma once

#include <deque>

#include "base/timer_wheel.h"
#include "dataplane/stage.h"

namespace ronic::sim {

class Executor final : public dataplane::Executor {
public:
    // Becomes the stage's waker. The stage must live for as long as anything is run.
    void add(dataplane::Stage& stage);

    Instant now() const { return now_; }

    // What is due at the very end is run too.
    void run_for(Nanos duration) override;

    // Returns whether `done` came true within `limit`, and stops at the instant when it did. It is
    // asked whenever every stage is asleep, and may act as a program does: post, poll or modify.
    bool run_until(const std::function<bool()>& done, Nanos limit);

    void run_on(dataplane::Stage& owner, const std::function<void(Instant now)>& change) override;

    // A program in virtual time signals no descriptor: it calls Stage::wake().
    void watch(dataplane::Stage& /*stage*/, int /*fd*/) override {}
    void unwatch(dataplane::Stage& /*stage*/, int /*fd*/) override {}

private:
    struct Task final : dataplane::Waker, ListNode<Task>, Timer {
        Task(dataplane::Stage& polled, List<Task>& queue) : stage(polled), runnable(queue) {}

        void wake() override { runnable.push_back(*this); }

        dataplane::Stage& stage;
        List<Task>& runnable;
        bool asleep = false;
    };

    void settle();
    void run(Task& task);
    bool try_to_sleep(Task& task);

    Instant now_{};
    TimerWheel deadlines_;
    List<Task> runnable_;
    std::deque<Task> tasks_;
};

}  // namespace ronic::sim
