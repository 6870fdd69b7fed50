// The lock of one queue: one atomic exchange when it is free.
#pragma once

#include <sched.h>

#include <atomic>

namespace ronic::verbs {

class SpinLock {
public:
    void lock() {
        while (held_.exchange(true, std::memory_order_acquire)) [[unlikely]] {
            wait();
        }
    }

    bool try_lock() { return !held_.exchange(true, std::memory_order_acquire); }

    void unlock() { held_.store(false, std::memory_order_release); }

private:
    static constexpr unsigned kSpinsBeforeYield = 256;

    // A holder that takes this long has probably lost its core, perhaps to us.
    [[gnu::noinline]] void wait() const {
        for (unsigned spins = 1; held_.load(std::memory_order_relaxed); ++spins) {
            if (spins % kSpinsBeforeYield == 0) {
                sched_yield();
            }
#if defined(__x86_64__)
            __builtin_ia32_pause();
#endif
        }
    }

    std::atomic<bool> held_ = false;
};

}  // namespace ronic::verbs
