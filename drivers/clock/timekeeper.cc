#include "drivers/clock/timekeeper.h"

#include <fmt/core.h>
#include <sys/epoll.h>
#include <sys/prctl.h>

#include <algorithm>

#include "base/check.h"
#include "drivers/clock/signal_check.h"
#include "drivers/clock/standstill.h"

namespace ronic::virtual_clock {
namespace {

using namespace std::chrono_literals;
using State = Thread::State;

// In the set of files, where threads' numbers start at 1.
constexpr uint64_t kControlPath = 0;

// In real time: how often signals from outside are looked for, and how long a standstill lasts
// before the run ends, in case the kernel still has something on its way.
constexpr Nanos kSignalCheckInterval = 100ms;
constexpr Nanos kOutsideInterval = 20ms;
constexpr Nanos kGrace = 300ms;

// In virtual time, for the processes that the command leaves, such as a server in the background.
// They have the longer time only to sleep, or to wait out a timeout.
constexpr Nanos kTimeToFinish = 1ms;
constexpr Nanos kTimeToWakeUp = 10s;

// The command's threads share one processor, which is that of the first NIC's profile.
host::ClockCosts costs_for(const daemon::Settings& settings) {
    const Nanos usual = settings.clock.call;
    const cache::HostCosts& own = settings.nics.front().nic.cache.host;
    return {.reading = usual,
            .post = own.post + own.post_wqe != 0ns ? own.post : usual,
            .post_wqe = own.post_wqe,
            .poll = own.poll != 0ns ? own.poll : usual};
}

double seconds_at(Instant time) {
    return std::chrono::duration<double>(time.time_since_epoch()).count();
}

}  // namespace

Timekeeper::Timekeeper(const daemon::Settings& settings, VirtualNics& nics,
                       Descriptor notifications, const Requests& requests, const Log& log)
    : nics_(nics),
      scene_(settings.clock, costs_for(settings), settings.seed, std::move(notifications), log),
      overseer_(scene_, requests),
      limit_(settings.clock.limit) {
    scene_.cpu_info = virtual_cpu_info();
    epoll_event readable{.events = EPOLLIN, .data = {.u64 = kControlPath}};
    checked(epoll_ctl(scene_.files.get(), EPOLL_CTL_ADD, nics.activity().fd(), &readable),
            "epoll_ctl");
}

Timekeeper::Ending Timekeeper::run() {
    // The usual slack is longer than the waits for a spinning thread.
    prctl(PR_SET_TIMERSLACK, 1000);
    while (overseer_.wait_for_threads() && take_step()) {
    }
    for (const auto& [id, process] : scene_.roster.processes()) {
        if (command_ended_ && ending_ == Ending::kCommandEnded) {
            scene_.log(fmt::format("{} has outlived the command, and is killed",
                                   process.threads.front()->description()));
        }
        process.kill();
    }
    return ending_;
}

// False once the run is over.
bool Timekeeper::take_step() {
    if (const Thread* holder = overseer_.take_holder()) {
        holder_ = holder->number;
    }
    wake_for_files();
    Thread* holder = scene_.roster.numbered(holder_);
    if (holder != nullptr && holder->state == State::kReady && holder->due <= scene_.now &&
        !scene_.signals_sent) {
        try_call(*holder);
        return true;
    }
    if (holder != nullptr && !scene_.signals_sent && std::exchange(holder->habits.stirred, false)) {
        scene_.roster.tell_news(*holder->process, scene_.now);
        holder->habits.news_seen = holder->process->news;
    }
    if (scene_.signals_sent || !scene_.roster.in_kernel().empty()) {
        const bool looks_again = scene_.signals_sent;
        settle();
        if (looks_again || !scene_.roster.running().empty()) {
            return true;
        }
    }
    holder_ = 0;
    if (scene_.roster.process(scene_.command) == nullptr) {
        command_ended_ = command_ended_.value_or(scene_.now);
        if (scene_.roster.all().empty()) {
            return false;
        }
    }
    if (Thread* next = scene_.roster.next(); next != nullptr && next->due <= scene_.now) {
        try_call(*next);
        return true;
    }
    return move_time_on();
}

// Looks for what the kernel has done to the threads.
void Timekeeper::settle() {
    if (overseer_.look_at_sleepers()) {
        // One may have written meanwhile, and gone to sleep again.
        wake_for_files();
    }
    if (std::exchange(scene_.signals_sent, false)) {
        check_all_signals(scene_);
    }
}

// It first lets the daemon's own threads finish, since their answers make files ready.
void Timekeeper::wake_for_files() {
    control::Activity& activity = nics_.activity();
    std::array<epoll_event, 64> events{};
    for (bool again = true; again;) {
        const uint64_t wakes = activity.wait_until_idle();
        const int count = epoll_wait(scene_.files.get(), events.data(), events.size(), 0);
        again = count == static_cast<int>(events.size());
        for (const epoll_event& event : std::span(events).first(std::max(count, 0))) {
            if (event.data.u64 == kControlPath) {
                activity.wait_for_wake(wakes);
                again = true;
            } else if (Thread* thread = scene_.roster.numbered(event.data.u64)) {
                scene_.roster.set_ready(*thread, scene_.now, Wake::kEvent);
            }
        }
        again |= activity.wakes() != wakes;
    }
    for (const pid_t id : nics_.take_processes_with_news()) {
        if (Process* process = scene_.roster.process(id)) {
            scene_.roster.tell_news(*process, scene_.now);
            last_delivery_ = scene_.now;
        }
    }
}

void Timekeeper::try_call(Thread& thread) {
    standing_since_.reset();
    holder_ = thread.number;
    if (thread.repeats_call) {
        scene_.roster.set_running(thread);
        return;
    }
    if (thread.wake == Wake::kSignal && thread.interruption == Interruption::kOnlyStops) {
        thread.resumes_call_of = thread.called_at;
        carry_out(thread, Answer{kCallAgain});
        return;
    }
    const CallKind& kind = kind_of(thread.call);
    if (kind.sign == CallKind::Sign::kOfProgress) {
        note_progress(thread, scene_.now);
    }
    Verdict verdict = PassOn{};
    try {
        verdict = kind.handler(scene_, thread);
    } catch (const std::system_error& error) {
        name_if_not_held(thread, error.code().value());
    }
    carry_out(thread, std::move(verdict));
}

// Any other error is the program's own, and the kernel gives it too.
void Timekeeper::name_if_not_held(Thread& thread, int error) {
    if ((error != EPERM && error != EMFILE) || !scene_.listener.still_waits(thread.call)) {
        return;
    }
    thread.waits_in_real_time = true;
    scene_.name(thread, error == EPERM
                            ? "keeps the daemon from its memory or its descriptors, so it waits in "
                              "real time; a container needs the capability SYS_PTRACE"
                            : "waits in real time, since the daemon has too few descriptors");
}

void Timekeeper::carry_out(Thread& thread, Verdict verdict) {
    scene_.outside.note_turn();
    if (auto* wait = std::get_if<Wait>(&verdict)) {
        thread.habits.waited = !wait->idle;
        thread.habits.stirred |= !wait->idle;
        scene_.roster.set_waiting(thread, std::move(*wait));
        check_signals_of(scene_, thread);
        return;
    }
    if (std::exchange(thread.habits.waited, false)) {
        note_progress(thread, scene_.now);
    }
    if (thread.process->in_real_time) {
        scene_.roster.set_free(thread);
    } else {
        scene_.roster.set_running(thread);
        scene_.turns.begin(thread, scene_.now);
    }
    counter_trap_.set();
    // Calls that we do not see, such as close and flock, can wake a sleeper too.
    scene_.kernel_may_have_woken = true;
    if (const auto* answer = std::get_if<Answer>(&verdict)) {
        scene_.listener.answer(thread.call, answer->result);
    } else if (const auto* file = std::get_if<AnswerWithFile>(&verdict)) {
        scene_.listener.answer_with_file(thread.call, file->file.get(), file->close_on_exec);
    } else {
        scene_.listener.pass_on(thread.call);
    }
}

// Until its program has started, so that the program meets the same network as without it.
bool Timekeeper::debugger_holds_time() const {
    const auto& processes = scene_.roster.processes();
    return std::ranges::any_of(processes, [&](const auto& entry) {
        const auto is_its_program = [&](const auto& other) {
            return other.second.debugger == entry.first && !other.second.in_real_time;
        };
        return entry.second.debugger == entry.first &&
               std::ranges::none_of(processes, is_its_program);
    });
}

// Of the run. Traffic that outlives the command could go on for ever, and is slow to simulate.
Instant Timekeeper::last_moment() const {
    if (!command_ended_) {
        return kNever;
    }
    const Instant soon = *command_ended_ + kTimeToFinish;
    const Instant deadline = next_own_deadline(scene_);
    const bool awaits_it = last_delivery_ <= soon && deadline <= *command_ended_ + kTimeToWakeUp;
    return std::min(awaits_it ? std::max(deadline, soon) : soon, limit_);
}

bool Timekeeper::move_time_on() {
    const Instant last = last_moment();
    if (scene_.now >= last) {
        return false;
    }
    if (const Instant real = real_now(); real >= next_signal_check_) {
        next_signal_check_ = real + kSignalCheckInterval;
        scene_.signals_sent = true;
        return overseer_.wait_for_outside(0ns);
    }
    if (scene_.has_debugger && debugger_holds_time()) {
        return overseer_.wait_for_outside(kOutsideInterval);
    }
    const Instant doorbell = scene_.doorbells.empty() ? kNever : scene_.doorbells.begin()->first;
    const Instant others = std::min({scene_.timers.next_due(), doorbell, last});
    const Thread* next = scene_.roster.next();
    const Instant next_event = nics_.next_event();
    if (std::min(others, next_event) > limit_ && threads_have_given_up(scene_, limit_)) {
        return wait_at_standstill();
    }
    if (scene_.now >= limit_) {
        give_up(fmt::format("the run has reached clock.limit_s, {} s", seconds_at(limit_)));
        return false;
    }
    const Instant end = std::min({others, next != nullptr ? next->due : kNever, limit_});
    const Instant first = std::min(end, next_event);
    if (const std::optional<Nanos> hold = scene_.outside.hold_before(scene_.now, first)) {
        return wait_for_real_time(*hold, first);
    }
    run_network_until(end);
    return true;
}

void Timekeeper::run_network_until(Instant end) {
    scene_.now =
        nics_.run_until(std::max(end, scene_.now), std::bind_front(&Roster::polls, &scene_.roster));
    scene_.signals_sent |= scene_.timers.fire_due(scene_.now);
    while (!scene_.doorbells.empty() && scene_.doorbells.begin()->first <= scene_.now) {
        nics_.ring_doorbells_of(scene_.doorbells.extract(scene_.doorbells.begin()).mapped());
    }
}

// Nothing was due before `first`, but a thread may make a call meanwhile.
bool Timekeeper::wait_for_real_time(Nanos hold, Instant first) {
    scene_.kernel_may_have_woken = true;
    const Instant start = real_now();
    if (!overseer_.wait_for_outside(std::min(hold, kOutsideInterval))) {
        return false;
    }
    if (const auto reached = scene_.outside.note_held(real_now() - start)) {
        const Thread* next = scene_.roster.next();
        run_network_until(std::min({*reached, first, next != nullptr ? next->due : kNever}));
    }
    return true;
}

bool Timekeeper::wait_at_standstill() {
    const Instant real = real_now();
    standing_since_ = standing_since_.value_or(real);
    const std::string reason = fmt::format(
        "every thread waits, and nothing is due{}, at {:.6f} s",
        next_own_deadline(scene_) != kNever ? " before clock.limit_s" : "", seconds_at(scene_.now));
    if (real - *standing_since_ >= kGrace) {
        if (!waits_for_outside(scene_) && !scene_.has_debugger) {
            give_up(reason);
            return false;
        }
        // Threads that still poll are not just a shell at its prompt.
        if (scene_.roster.next() != nullptr && !std::exchange(told_of_standstill_, true)) {
            scene_.log(reason + "; only input can end that:");
            std::ranges::for_each(describe_waits(scene_), scene_.log);
        }
    }
    scene_.kernel_may_have_woken = true;
    return overseer_.wait_for_outside(kOutsideInterval);
}

void Timekeeper::give_up(const std::string& reason) {
    ending_ = Ending::kGivenUp;
    scene_.log(reason + ":");
    std::ranges::for_each(describe_waits(scene_), scene_.log);
}

}  // namespace ronic::virtual_clock
