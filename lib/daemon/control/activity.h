// Tells a virtual clock when the control path has nothing to do, since only then may time move.
#pragma once

#include <poll.h>

#include <atomic>
#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <span>

#include "base/descriptor.h"

namespace ronic::nic {
class Nic;
}

namespace ronic::control {

class Activity {
public:
    // Called before a process opens a NIC. It returns the pid by which the process knows itself,
    // or throws std::system_error to refuse it.
    using Admit = std::function<pid_t(pid_t process, const nic::Nic& nic)>;

    // The server's own thread counts as busy from the start.
    explicit Activity(Admit admission);

    // A thread is busy from when another begins work for it, except while it is in poll().
    void begin();
    void end();
    void poll(std::span<pollfd> watched, const timespec* timeout);

    // Readable while a thread in poll() is about to wake.
    int fd() const { return awaited_.get(); }
    // How many times a thread has become busy.
    uint64_t wakes() const;
    // Returns wakes() as it was then.
    uint64_t wait_until_idle() const;
    // Waits until wakes() has passed `seen`, but only for a moment.
    void wait_for_wake(uint64_t seen) const;

    // To a program's channel. The virtual clock stops the NICs when the count rises.
    void note_event() { ++events_; }
    uint64_t events() const { return events_; }

    const Admit admit;

private:
    Descriptor awaited_;
    mutable std::mutex mutex_;
    mutable std::condition_variable changed_;
    size_t busy_ = 1;
    uint64_t wakes_ = 0;
    std::atomic<uint64_t> events_ = 0;
};

// Counts a thread as busy while it lives. `activity` is null in real time.
class Busy {
public:
    explicit Busy(Activity* activity);

private:
    struct End {
        void operator()(Activity* activity) const { activity->end(); }
    };

    std::unique_ptr<Activity, End> activity_;
};

// As ppoll(), through any signal.
void await(Activity* activity, std::span<pollfd> watched, const timespec* timeout = nullptr);

}  // namespace ronic::control
