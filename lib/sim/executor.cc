#include "sim/executor.h"

#include <algorithm>
#include <utility>

namespace ronic::sim {

void Executor::add(dataplane::Stage& stage) {
    stage.set_waker(&tasks_.emplace_back(stage, runnable_));
    stage.wake();
}

void Executor::run_for(Nanos duration) {
    run_until([] { return false; }, duration);
}

bool Executor::run_until(const std::function<bool()>& done, Nanos limit) {
    const Instant end = now_ + std::min(limit, kNever - now_);
    while (true) {
        settle();
        if (done()) {
            return true;
        }
        if (!runnable_.empty()) {
            continue;
        }
        if (now_ == end) {
            return false;
        }
        now_ = std::min(deadlines_.next_deadline(), end);
    }
}

void Executor::run_on(dataplane::Stage& owner, const std::function<void(Instant now)>& change) {
    // Beforehand, since a change that throws may have left work too.
    owner.wake();
    change(now_);
}

// Does everything that happens at this instant.
void Executor::settle() {
    while (Timer* due = deadlines_.pop_due(now_)) {
        static_cast<Task*>(due)->wake();
    }
    while (!runnable_.empty()) {
        run(runnable_.pop_front());
    }
}

void Executor::run(Task& task) {
    if (std::exchange(task.asleep, false)) {
        task.stage.after_sleep();
    }
    if (task.stage.poll(now_) || !try_to_sleep(task)) {
        task.wake();
    }
}

bool Executor::try_to_sleep(Task& task) {
    task.stage.before_sleep();
    task.asleep = true;
    if (task.stage.poll(now_)) {
        return false;
    }
    const Instant deadline = task.stage.next_deadline();
    if (deadline == kNever) {
        task.cancel();
    } else {
        // It has just found nothing to do at this instant, and must not keep time from passing.
        deadlines_.arm(task, std::max(deadline, now_ + Nanos(1)));
    }
    return true;
}

}  // namespace ronic::sim
