// Whether a thread that never blocks keeps losing its core to others, for whole time slices.
#pragma once

#include <sys/resource.h>

#include <utility>

#include "base/units.h"

namespace ronic {

// How hard an lcore is pressed. One that is busy has had work in every round for some time.
enum class Pressure : uint8_t { kNone, kBusy, kBusyAndCrowded };

inline long preemptions_of_this_thread() {
    rusage usage{};
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nivcsw;
}

class Crowding {
public:
    constexpr explicit Crowding(long (*count_preemptions)() = preemptions_of_this_thread)
        : count_preemptions_(count_preemptions) {}

    // To be called every few microseconds, by the thread itself.
    void on_running(Instant now) {
        const Instant before = std::exchange(last_seen_, now);
        if (before != kNever && now - before >= kLongGap) [[unlikely]] {
            on_gap(now);
        }
    }

    // Until the next call, the thread is away by its own will.
    void on_leaving() { last_seen_ = kNever; }

    bool crowded(Instant now) const { return now < crowded_until_; }

private:
    // A gap may also be the thread's own work, or a hypervisor's. One alone means little.
    void on_gap(Instant now) {
        const long preemptions = count_preemptions_();
        if (std::exchange(preemptions_, preemptions) == preemptions) {
            return;
        }
        if (now - std::exchange(last_loss_, now) < kSoonAgain) {
            crowded_until_ = now + kCrowdedFor;
        }
    }

    static constexpr std::chrono::milliseconds kLongGap{1};
    static constexpr std::chrono::milliseconds kSoonAgain{20};
    static constexpr std::chrono::milliseconds kCrowdedFor{500};

    long (*count_preemptions_)();
    Instant last_seen_ = kNever;
    Instant last_loss_{};
    Instant crowded_until_{};
    long preemptions_ = 0;
};

}  // namespace ronic
