// When to look again at a device that cannot wake its lcore: soon while frames flow, then seldom.
#pragma once

#include <algorithm>
#include <atomic>

#include "base/units.h"

namespace ronic::ethdev {

class Nap {
public:
    // The receiver's side.
    void on_receive(size_t frames, Instant now) {
        last_look_ = now;
        if (frames != 0) {
            last_frame_.store(now, std::memory_order_relaxed);
        }
    }

    Instant end() const {
        const Nanos silence = last_look_ - last_frame_.load(std::memory_order_relaxed);
        return last_look_ + std::clamp(silence / kSilencePerNap, kShortest, kLongest);
    }

    // The sender's side: an answer is likely. A receiver on another lcore must then be woken, as it
    // may be in a long nap.
    void on_send(Instant now) { last_frame_.store(now, std::memory_order_relaxed); }

private:
    static constexpr Nanos kShortest = std::chrono::microseconds(20);
    static constexpr Nanos kLongest = std::chrono::milliseconds(4);
    // So a frame waits for at most an eighth of the silence before it.
    static constexpr int kSilencePerNap = 8;

    Instant last_look_{};
    std::atomic<Instant> last_frame_{};
};

}  // namespace ronic::ethdev
