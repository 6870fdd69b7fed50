// A step of the pipeline, and what runs it: an lcore in real time, the simulator in virtual time.
#pragma once

#include <functional>

#include "base/crowding.h"
#include "base/units.h"

namespace ronic::dataplane {

// Makes sure that a stage is polled soon. Any stage's thread may call it.
class Waker {
public:
    virtual ~Waker() = default;
    virtual void wake() = 0;
};

// What polling a stage has cost. A poll is busy if it did work. Cycles are the timestamp counter's.
struct StageLoad {
    uint64_t polls = 0;
    uint64_t busy_polls = 0;
    uint64_t busy_cycles = 0;
    uint64_t idle_cycles = 0;
    Nanos busy_time{};
};

class Stage {
public:
    // A thorough stage's poll leaves no work but what a wake or its deadline will announce: if it
    // stops at a bound, it wakes itself. That spares an executor the polls that would find nothing.
    enum class Habit : uint8_t { kPlain, kThorough };

    Stage() = default;
    explicit Stage(Habit habit) : habit_(habit) {}
    Stage(const Stage&) = delete;
    Stage& operator=(const Stage&) = delete;
    virtual ~Stage() = default;

    // Does a bounded amount of work and never blocks. Returns whether it did any; if so it is
    // polled again.
    virtual bool poll(Instant now) = 0;

    bool thorough() const { return habit_ == Habit::kThorough; }

    // Whether, in real time, work can come with no wake, as frames do from a device.
    virtual bool watches() const { return false; }

    // When it must be polled even if nothing wakes it.
    virtual Instant next_deadline() const { return kNever; }

    // Polling is about to stop; and it has started again. A stage that watches memory asks here to
    // be woken instead, and returns true to be polled once more for what came meanwhile.
    virtual bool before_sleep() { return false; }
    virtual void after_sleep() {}

    // An lcore says so when it changes.
    virtual void on_pressure(Pressure /*pressure*/) {}

    // Set by the executor.
    void set_waker(Waker* waker) { waker_ = waker; }

    void wake() const {
        if (waker_ != nullptr) {
            waker_->wake();
        }
    }

    // While there is one, a real-time executor adds to it. Both are for the stage's own thread.
    void set_load(StageLoad* load) { load_ = load; }
    StageLoad* load() const { return load_; }

private:
    Waker* waker_ = nullptr;
    StageLoad* load_ = nullptr;
    Habit habit_ = Habit::kPlain;
};

// How the control path reaches state that belongs to a stage.
class Executor {
public:
    virtual ~Executor() = default;

    // Runs `change` on the thread that polls `owner`, between polls, and waits for it. An exception
    // comes back to the caller. Not to be called from a stage.
    virtual void run_on(Stage& owner, const std::function<void(Instant now)>& change) = 0;

    // Returns once the stages have run for that long. Not to be called from a stage.
    virtual void run_for(Nanos duration) = 0;

    // Polls `stage` whenever `fd` is signalled anew. The descriptor is never read.
    virtual void watch(Stage& stage, int fd) = 0;
    virtual void unwatch(Stage& stage, int fd) = 0;
};

}  // namespace ronic::dataplane
