// The command's threads, each in its state, and whose turn is next.
#pragma once

#include <map>

#include "drivers/clock/thread.h"

namespace ronic::virtual_clock {

class Roster {
public:
    // By Thread::number.
    using Threads = std::map<uint64_t, Thread*>;

    // The files that threads wait for are added to the epoll set `files`, under their numbers.
    explicit Roster(int files) : files_(files) {}

    Thread* find(pid_t id);
    Thread* numbered(uint64_t number) const;
    Process* process(pid_t id);

    // It starts as running, or free. Null if it has already ended.
    Thread* add(pid_t id);
    void remove(Thread& thread);

    void set_running(Thread& thread) { change(thread, Thread::State::kRunning, kNever); }
    void set_in_kernel(Thread& thread) { change(thread, Thread::State::kInKernel, kNever); }
    void set_free(Thread& thread) { change(thread, Thread::State::kFree, kNever); }
    void set_ready(Thread& thread, Instant due, Wake wake);
    void set_waiting(Thread& thread, Wait wait);

    // Whether any of its threads waits for news.
    bool polls(pid_t process) const;
    // Wakes its threads that poll or spin.
    void tell_news(Process& process, Instant now);

    // Of those that are ready or wait, the first that is due. Null if none ever is.
    Thread* next() const { return due_.empty() ? nullptr : due_.begin()->second; }

    const Threads& all() const { return all_; }
    const Threads& running() const { return running_; }
    const Threads& in_kernel() const { return in_kernel_; }
    // In the order in which they began to wait.
    const std::vector<Thread*>& on_futexes() const { return on_futexes_; }
    const std::map<pid_t, Process>& processes() const { return processes_; }

private:
    Process& process_for(const ThreadStatus& status);
    void change(Thread& thread, Thread::State state, Instant due);
    void stop_waiting(Thread& thread);

    int files_;
    uint64_t births_ = 0;
    std::map<pid_t, Process> processes_;
    std::map<pid_t, Thread> by_id_;
    Threads all_;
    Threads running_;
    Threads in_kernel_;
    std::map<std::pair<Instant, uint64_t>, Thread*> due_;
    std::vector<Thread*> on_futexes_;
};

// For a loop that changes the threads' states.
std::vector<Thread*> listed(const Roster::Threads& threads);

}  // namespace ronic::virtual_clock
