#include "drivers/clock/roster.h"

#include <sys/epoll.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>

namespace ronic::virtual_clock {
namespace {

using State = Thread::State;

bool waits_for_news(const Thread* thread) {
    return thread->state == State::kWaiting && thread->wait.idle;
}

}  // namespace

std::vector<Thread*> listed(const Roster::Threads& threads) {
    std::vector<Thread*> list;
    list.reserve(threads.size());
    for (const auto& [number, thread] : threads) {
        list.push_back(thread);
    }
    return list;
}

Thread* Roster::find(pid_t id) {
    const auto found = by_id_.find(id);
    return found != by_id_.end() ? &found->second : nullptr;
}

Thread* Roster::numbered(uint64_t number) const {
    const auto found = all_.find(number);
    return found != all_.end() ? found->second : nullptr;
}

Process* Roster::process(pid_t id) {
    const auto found = processes_.find(id);
    return found != processes_.end() ? &found->second : nullptr;
}

Process& Roster::process_for(const ThreadStatus& status) {
    if (Process* known = process(status.process)) {
        return *known;
    }
    Process& born = processes_[status.process];
    born.id = status.process;
    born.handle = Descriptor(static_cast<int>(syscall(SYS_pidfd_open, born.id, 0)));
    if (const Process* parent = process(status.parent)) {
        born.name = parent->name;
        born.has_library = parent->has_library;
        born.in_real_time = parent->in_real_time;
        born.debugger = parent->debugger;
    }
    return born;
}

Thread* Roster::add(pid_t id) {
    const ThreadStatus status = status_of(id);
    if (status.ended()) {
        return nullptr;
    }
    Thread& thread = by_id_[id];
    thread.id = id;
    thread.own_id = status.own_id;
    thread.number = ++births_;
    thread.process = &process_for(status);
    thread.process->threads.push_back(&thread);
    all_[thread.number] = &thread;
    if (!thread.process->in_real_time) {
        set_running(thread);
    }
    return &thread;
}

void Roster::remove(Thread& thread) {
    set_free(thread);
    Process& owner = *thread.process;
    std::erase(owner.threads, &thread);
    all_.erase(thread.number);
    by_id_.erase(pid_t{thread.id});
    if (owner.threads.empty()) {
        processes_.erase(pid_t{owner.id});
    }
}

void Roster::set_ready(Thread& thread, Instant due, Wake wake) {
    change(thread, State::kReady, due);
    thread.wake = wake;
}

void Roster::set_waiting(Thread& thread, Wait wait) {
    change(thread, State::kWaiting, wait.deadline);
    thread.wake = Wake::kTimeout;
    thread.wait = std::move(wait);
    for (const Wait::File& file : thread.wait.files) {
        // It refuses only files whose state never changes.
        epoll_event wanted{.events = file.events, .data = {.u64 = thread.number}};
        epoll_ctl(files_, EPOLL_CTL_ADD, file.copy.get(), &wanted);
    }
    if (thread.wait.futex) {
        on_futexes_.push_back(&thread);
    }
}

bool Roster::polls(pid_t process) const {
    const auto found = processes_.find(process);
    return found != processes_.end() && std::ranges::any_of(found->second.threads, waits_for_news);
}

void Roster::tell_news(Process& process, Instant now) {
    ++process.news;
    for (Thread* thread : process.threads) {
        if (waits_for_news(thread)) {
            set_ready(*thread, now, Wake::kEvent);
        }
    }
}

// Closing a copy would not take it out of the set while the program has the file open.
void Roster::stop_waiting(Thread& thread) {
    for (const Wait::File& file : thread.wait.files) {
        epoll_ctl(files_, EPOLL_CTL_DEL, file.copy.get(), nullptr);
    }
    if (thread.wait.futex) {
        std::erase(on_futexes_, &thread);
    }
    thread.wait = {};
}

void Roster::change(Thread& thread, State state, Instant due) {
    if (thread.state == State::kWaiting) {
        stop_waiting(thread);
    }
    running_.erase(thread.number);
    in_kernel_.erase(thread.number);
    due_.erase({thread.due, thread.number});
    thread.state = state;
    thread.due = due;
    if (state == State::kRunning) {
        running_[thread.number] = &thread;
    } else if (state == State::kInKernel) {
        in_kernel_[thread.number] = &thread;
    } else if (due != kNever) {
        due_[{due, thread.number}] = &thread;
    }
}

}  // namespace ronic::virtual_clock
