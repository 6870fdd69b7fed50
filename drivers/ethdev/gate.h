// Lets the control path keep one lcore out of a device. The lcore never waits: it is turned away.
#pragma once

#include <atomic>
#include <thread>

#include "base/units.h"

namespace ronic::ethdev {

class alignas(kCacheLine) Gate {
public:
    // The lcore's side. It leaves only if it got in.
    bool enter() {
        State open = State::kOpen;
        return state_.compare_exchange_strong(open, State::kInUse, std::memory_order_acquire);
    }

    void leave() { state_.store(State::kOpen, std::memory_order_release); }

    // The control path's side. A gate starts closed, and each call undoes the other.
    void open() { state_.store(State::kOpen, std::memory_order_release); }

    // Returns once the lcore is outside.
    void close() {
        State open = State::kOpen;
        while (!state_.compare_exchange_strong(open, State::kClosed, std::memory_order_acquire)) {
            open = State::kOpen;
            std::this_thread::yield();
        }
    }

    bool is_open() const { return state_.load(std::memory_order_relaxed) != State::kClosed; }

private:
    enum class State : uint8_t { kClosed, kOpen, kInUse };

    std::atomic<State> state_ = State::kClosed;
};

}  // namespace ronic::ethdev
