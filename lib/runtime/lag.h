// How far an lcore falls behind its work, whether it has too much or is kept from its CPU.
#pragma once

#include <algorithm>
#include <utility>

#include "base/units.h"

namespace ronic::runtime {

// An lcore has caught up when a round finds no work, and stays so while it sleeps with nothing due.
// A lag runs from then to the last round of the work that follows.
class LagMeter {
public:
    // As much as tx makes up for on a paced link.
    static constexpr Nanos kTolerance = std::chrono::microseconds(200);

    struct Reading {
        Nanos behind{};  // What the lags had beyond the tolerance.
        Nanos longest{};
    };

    // Returns how much further behind the lcore is than at its last work.
    Nanos on_work(Instant now) {
        const Instant counted = std::max(std::exchange(last_work_, now), caught_up_ + kTolerance);
        return std::max(now - counted, Nanos::zero());
    }

    void on_caught_up(Instant now) {
        if (last_work_ > caught_up_) {
            end_lag();
        }
        caught_up_ = std::max(caught_up_, now);
    }

    // What has been since the last call. A lag that goes on is cut in two here.
    Reading take(Instant now) {
        on_work(now);
        on_caught_up(now);
        return std::exchange(reading_, {});
    }

private:
    void end_lag() {
        const Nanos lag = last_work_ - caught_up_;
        reading_.behind += std::max(lag - kTolerance, Nanos::zero());
        reading_.longest = std::max(reading_.longest, lag);
    }

    Instant last_work_{};
    Instant caught_up_{};
    Reading reading_;
};

// Tells when the lags have become so much of the lcore's time that programs measure its CPU.
//
// A leaky bucket. It fills while the lcore is behind, and leaks a quarter as fast at all times. One
// pause adds no more than a time slice, so it takes a lasting shortage of CPU to fill it. An
// lcore that has its CPU and still cannot catch up is told of sooner, as a short run may soon end.
class LagAlarm {
public:
    static constexpr Nanos kFull = std::chrono::milliseconds(20);
    static constexpr Nanos kMostOfOnePause = std::chrono::milliseconds(4);
    static constexpr Nanos kLongestChase = std::chrono::milliseconds(5);
    static constexpr Nanos kRest = std::chrono::minutes(1);

    // The lcore has been behind for that much more. True if it is time to say so.
    bool rings(Nanos behind, Instant now) {
        constexpr int kLeakDivisor = 4;
        const Nanos before = now - behind - last_;
        level_ = std::max(level_ - (before / kLeakDivisor), Nanos::zero());
        const Nanos counted = std::min(behind, kMostOfOnePause);
        level_ = std::min(level_ + counted - (counted / kLeakDivisor), kFull);
        last_ = now;
        const bool runs_on = before == Nanos::zero() && behind <= LagMeter::kTolerance;
        chase_ = runs_on ? chase_ + behind : Nanos::zero();
        if ((level_ < kFull && chase_ < kLongestChase) || now < quiet_until_) {
            return false;
        }
        quiet_until_ = now + kRest;
        return true;
    }

private:
    Nanos level_{};
    Nanos chase_{};  // How long it has been behind, without a pause.
    Instant last_{};
    Instant quiet_until_{};
};

}  // namespace ronic::runtime
