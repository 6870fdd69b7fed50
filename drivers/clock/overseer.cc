#include "drivers/clock/overseer.h"

#include <fmt/core.h>
#include <poll.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <sstream>

#include "base/timespec.h"
#include "drivers/clock/counter_trap.h"
#include "drivers/clock/programs.h"
#include "drivers/clock/signal_check.h"

namespace ronic::virtual_clock {
namespace {

using namespace std::chrono_literals;
using State = Thread::State;

// How long, in real time, a thread runs before it is looked at. The wait doubles each time.
constexpr Nanos kPatienceForASpin = 25us;
constexpr Nanos kPatienceForSleep = 100us;
constexpr Nanos kUsualPatience = 2ms;
constexpr Nanos kLongestPatience = 16ms;

// A probe is dear, and a thread that has once waited for a spinlock may never spin again.
constexpr uint64_t kMostEagerProbes = 16;

// Of CPU time in one turn. A loop that counts is then taken for a spin, if it looks like one.
constexpr Nanos kLongTurn = 100ms;
constexpr Nanos kSuspiciousTurn = 5s;

// In real time, after the user has tried to end the run.
constexpr Nanos kTimeToEnd = 30s;

// Threads that do nothing but wake each other must not hold up the others' timeouts for ever.
constexpr uint64_t kMostCallsAtAnInstant = 1'000'000;
constexpr Nanos kCostOfALateCall = 10us;

// The kernel tells the parent of an ended process under a lock, which this takes too.
void let_exits_finish() {
    siginfo_t ignored{};
    waitid(P_PID, 1, &ignored, WEXITED | WNOHANG | WNOWAIT);
}

// Time stands while a debugger has stopped a thread. A tracer that is on the clock needs its turn.
bool is_asleep(Scene& scene, const Thread& thread, const ThreadStatus& status) {
    if (status.state == 't') {
        const Thread* tracer = scene.roster.find(status.tracer);
        return tracer != nullptr && !tracer->process->in_real_time;
    }
    // The kernel shows that state already while it looks whether it must sleep, as for a child.
    if (status.state == 'S') {
        return !proc_file(thread.id, "syscall").starts_with("running");
    }
    return status.state == 'T' ||
           (status.state == 'D' && thread.lends_memory && !thread.expects_child);
}

// A signal would cut the call short. It has surely returned once the thread has run its own code.
bool may_be_copying(Thread& thread) {
    if (!thread.copies_much) {
        return false;
    }
    const auto runs = [](const Thread* sibling) { return sibling->state == State::kRunning; };
    const bool runs_alone = std::ranges::count_if(thread.process->threads, runs) == 1;
    const std::optional<Nanos> used =
        runs_alone ? std::optional(user_time_of(thread.process->id)) : std::nullopt;
    const std::optional<Nanos> before = std::exchange(thread.user_time_at_last_look, used);
    thread.copies_much = !used || !before || *used == *before;
    return thread.copies_much;
}

bool waits_for_child(const Thread& thread) {
    return thread.call.number == SYS_wait4 || thread.call.number == SYS_waitid;
}

}  // namespace

Overseer::Event Overseer::next_event(Nanos patience, int also) const {
    std::array<pollfd, 3> watched = {
        {{scene_.listener.fd(), POLLIN}, {requests_.stop.get(), POLLIN}, {also, POLLIN}}};
    const timespec timeout = to_timespec(patience);
    ppoll(watched.data(), watched.size(), &timeout, nullptr);
    if (watched[1].revents != 0) {
        return Event::kStop;
    }
    return (watched[0].revents & POLLIN) != 0 ? Event::kCall : Event::kNone;
}

bool Overseer::awaits_anything() const {
    return !scene_.roster.running().empty() || expecting_ != 0 || scene_.command == 0;
}

Nanos Overseer::first_patience() const {
    if (scene_.roster.running().empty()) {
        return kUsualPatience;
    }
    const Thread& thread = *scene_.roster.running().begin()->second;
    if (thread.habits.has_spun && thread.habits.probes_since_spin < kMostEagerProbes) {
        return kPatienceForASpin;
    }
    const int number = thread.call.number;
    const bool ends = number == SYS_exit || number == SYS_exit_group;
    return ends || thread.lends_memory || waits_for_child(thread) ? kPatienceForSleep
                                                                  : kUsualPatience;
}

bool Overseer::wait_for_threads() {
    cpu_time_at_first_look_.reset();
    Nanos patience = first_patience();
    Nanos waited{};
    while (awaits_anything()) {
        const Event event = next_event(patience);
        if (event == Event::kStop) {
            return false;
        }
        if (event == Event::kCall) {
            take_call();
            continue;
        }
        waited += patience;
        patience = std::min(2 * patience, kLongestPatience);
        look_at_runners(waited);
    }
    return true;
}

bool Overseer::wait_for_outside(Nanos patience) {
    const Event event = next_event(patience, scene_.files.get());
    if (event == Event::kCall) {
        take_call();
    }
    return event != Event::kStop;
}

Thread* Overseer::adopt(pid_t id) {
    Thread* born = scene_.roster.add(id);
    if (born == nullptr || born->state == State::kFree) {
        return born;
    }
    born->habits.quiet_since = scene_.now;
    expecting_ = 0;
    for (const auto& [number, thread] : scene_.roster.all()) {
        thread->expects_child = false;
    }
    if (scene_.command == 0) {
        scene_.command = id;
        scene_.outside.inputs.note_files_of(id);
    }
    return born;
}

void Overseer::take_call() {
    const std::optional<Call> call = scene_.listener.receive();
    Thread* thread = call ? scene_.roster.find(call->thread) : nullptr;
    if (!call || (thread == nullptr && (thread = adopt(call->thread)) == nullptr)) {
        return;
    }
    const bool repeated =
        std::exchange(thread->repeats_call, false) && call->number == thread->call.number;
    thread->call = *call;
    thread->lends_memory = false;
    thread->copies_much = false;
    thread->waits_in_real_time = false;
    for (Thread* sibling : thread->process->threads) {
        sibling->user_time_at_last_look.reset();
    }
    if (thread->process->in_real_time) {
        take_call_in_real_time(*thread);
        return;
    }
    if (repeated) {
        if (thread->state == State::kRunning) {
            scene_.roster.set_ready(*thread, scene_.now, thread->wake);
        }
        return;
    }
    if (scene_.turns.is_holder(*thread)) {
        last_holder_ = thread->number;
    }
    if (thread->expects_child) {
        expecting_ = thread->process->id;
    }
    calls_now_ = std::exchange(counted_at_, scene_.now) == scene_.now ? calls_now_ + 1 : 0;
    const Nanos cost = calls_now_ > kMostCallsAtAnInstant ? kCostOfALateCall : 0ns;
    const Instant due = scene_.end_turn(*thread) + cost;
    thread->called_at = std::exchange(thread->resumes_call_of, {}).value_or(due);
    scene_.roster.set_ready(*thread, due, Wake::kNotWaited);
}

void Overseer::take_call_in_real_time(Thread& thread) {
    Process& process = *thread.process;
    const int number = thread.call.number;
    if (number == SYS_arch_prctl && process.starting_program) {
        greet_program(scene_, thread);
    }
    process.starting_program |= number == SYS_execve || number == SYS_execveat;
    if (!process.in_real_time) {
        note_progress(thread, scene_.now);
        thread.called_at = scene_.now;
        scene_.roster.set_ready(thread, scene_.now, Wake::kNotWaited);
    } else if (number == host::kClockCall) {
        scene_.listener.answer(thread.call, -EPERM);
    } else {
        scene_.listener.pass_on(thread.call);
    }
}

void Overseer::look_at_runners(Nanos waited) {
    for (Thread* thread : listed(scene_.roster.running())) {
        look_at(*thread, waited);
    }
    if (expecting_ != 0 && waited >= kLongestPatience) {
        look_for_child();
    }
    // A thread that has just made a call sleeps too, until we have received it.
    while (next_event(0ns) == Event::kCall) {
        take_call();
    }
    // For a signal from outside, or a debugger that wants the other threads to stop.
    if (waited >= kLongTurn) {
        const Nanos since = real_now() - requests_.interrupted_at.load();
        if (since < kTimeToEnd && !scene_.has_debugger) {
            stop_waiting_for_runners();
        }
        check_all_signals(scene_);
    }
}

// A thread that computes for ever must not keep its launcher from ending the job.
void Overseer::stop_waiting_for_runners() {
    for (Thread* thread : listed(scene_.roster.running())) {
        scene_.end_turn(*thread);
        scene_.roster.set_free(*thread);
    }
}

void Overseer::look_at(Thread& thread, Nanos waited) {
    const ThreadStatus status = status_of(thread.id);
    if (status.ended()) {
        expecting_ = thread.expects_child ? thread.process->id : expecting_;
        let_exits_finish();
        scene_.forget(thread);
    } else if (status.state == 'R') {
        if ((status.tracer == 0 || waited >= kUsualPatience) && !may_be_copying(thread)) {
            probe(thread, status);
        }
    } else if (is_asleep(scene_, thread, status) && next_event(0ns) == Event::kNone &&
               !thread.repeats_call && !writes_to_outside(thread)) {
        expecting_ = thread.expects_child ? thread.process->id : expecting_;
        scene_.end_turn(thread);
        scene_.roster.set_in_kernel(thread);
        name_real_timeout_of_write(scene_, thread);
        scene_.signals_sent |= status.state == 'T';
    }
}

// Time stands while a slow reader of the command's output holds it up.
bool Overseer::writes_to_outside(const Thread& thread) const {
    const int number = thread.call.number;
    return (number == SYS_write || number == SYS_writev) && scene_.outside.keeps_in_kernel(thread);
}

void Overseer::probe(Thread& thread, const ThreadStatus& status) {
    const Nanos cpu_time = cpu_time_of(thread.id);
    const Nanos used = cpu_time - cpu_time_at_first_look_.value_or(cpu_time);
    cpu_time_at_first_look_ = cpu_time - used;
    if (used > kSuspiciousTurn && scene_.config.cpu_scale == 0 && scene_.roster.all().size() > 1) {
        scene_.name(
            thread,
            "has computed for seconds while time stands still; if it is waiting for memory, "
            "in a loop that does more, only clock.cpu_scale lets it go on");
    }
    if (!thread.process->has_library || (status.caught & signal_bit(SIGURG)) == 0) {
        return;
    }
    ++thread.habits.probes_since_spin;
    siginfo_t signal{};
    signal.si_signo = SIGURG;
    signal.si_code = SI_QUEUE;
    signal.si_value.sival_int = host::kProbeMark | (used > kLongTurn ? host::kProbeLongTurn : 0) |
                                (status.tracer != 0 ? host::kProbeDebugged : 0);
    syscall(SYS_rt_tgsigqueueinfo, thread.process->id, thread.id, SIGURG, &signal);
}

// The call may have failed, or the child may run on without making a call.
void Overseer::look_for_child() {
    const pid_t parent = std::exchange(expecting_, 0);
    std::vector<pid_t> children = numbers_in(fmt::format("/proc/{}/task", parent));
    for (const pid_t process : numbers_in("/proc")) {
        if (scene_.roster.find(process) == nullptr && status_of(process).parent == parent) {
            children.push_back(process);
        }
    }
    for (const pid_t child : children) {
        if (scene_.roster.find(child) == nullptr) {
            adopt(child);
        }
    }
    for (const auto& [number, thread] : scene_.roster.all()) {
        thread->expects_child = false;
    }
}

bool Overseer::look_at_sleepers() {
    if (!std::exchange(scene_.kernel_may_have_woken, false) && !scene_.signals_sent) {
        return false;
    }
    bool looked = false;
    for (Thread* thread : listed(scene_.roster.in_kernel())) {
        if (scene_.signals_sent || !waits_for_child(*thread)) {
            looked = true;
            if (!is_asleep(scene_, *thread, status_of(thread->id))) {
                scene_.roster.set_running(*thread);
            }
        }
    }
    while (looked && next_event(0ns) == Event::kCall) {
        take_call();
    }
    return looked;
}

}  // namespace ronic::virtual_clock
