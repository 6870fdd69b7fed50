#include "drivers/clock/scene.h"

#include <fmt/core.h>
#include <sys/epoll.h>
#include <sys/syscall.h>

#include "base/check.h"

namespace ronic::virtual_clock {
namespace {

// Unless libc's exec lifts the trap on the timestamp counter, the new program meets it before it
// can have a handler.
bool died_in_exec(const Thread& thread) {
    const Process& process = *thread.process;
    const bool was_starting =
        thread.call.number == SYS_execve || thread.call.number == SYS_execveat;
    return was_starting && thread.id == process.id && process.starting_program &&
           process.has_library;
}

}  // namespace

Scene::Scene(const daemon::ClockConfig& settings, const host::ClockCosts& costs, uint64_t seed,
             Descriptor notifications, Log complaints)
    : config(settings),
      log(std::move(complaints)),
      listener(std::move(notifications)),
      files(checked(epoll_create1(EPOLL_CLOEXEC), "epoll_create1")),
      roster(files.get()),
      turns(settings, costs),
      outside(roster, log),
      random(seed) {}

Instant Scene::end_turn(Thread& thread) {
    outside.connections.settle(thread);
    const Turns::Ending ending = turns.end(thread, now);
    if (ending.rang_at != kNever) {
        doorbells.emplace(ending.rang_at, thread.process->id);
    }
    return ending.time;
}

void Scene::forget(Thread& thread) {
    if (died_in_exec(thread)) {
        name(thread,
             "has started a program that died at once, as any does that is started without libc's "
             "functions");
    }
    end_turn(thread);
    const pid_t process = thread.process->id;
    roster.remove(thread);
    if (Process* left = roster.process(process)) {
        roster.tell_news(*left, now);
    } else {
        timers.remove_all_of(process, false);
    }
    // The kernel wakes those who join a thread, or wait for its robust locks.
    for (Thread* waiter : std::vector(roster.on_futexes())) {
        if (waiter->wait.futex->shared) {
            roster.set_ready(*waiter, now, Wake::kEvent);
        }
    }
    signals_sent = true;
}

void Scene::name(const Thread& thread, const std::string& reason) {
    if (named_.insert(thread.process->name + reason).second) {
        log(fmt::format("WARNING: {} {}", thread.description(), reason));
    }
}

}  // namespace ronic::virtual_clock
