#include "drivers/clock/signal_check.h"

#include <sched.h>

namespace ronic::virtual_clock {
namespace {

using State = Thread::State;

constexpr SignalSet kIgnoredByDefault =
    signal_bit(SIGCHLD) | signal_bit(SIGCONT) | signal_bit(SIGURG) | signal_bit(SIGWINCH);

SignalSet accepted_by(const Thread& thread, const ThreadStatus& status) {
    const SignalSet ignored = (kIgnoredByDefault & ~status.caught) | signal_bit(SIGURG);
    return (~thread.wait.blocked.value_or(status.blocked) & ~ignored) | thread.wait.awaited;
}

bool is_held(const Thread& thread) {
    return thread.state == State::kReady || thread.state == State::kWaiting;
}

// Linux marks one thread for a signal to the whole process, and no other would run the handler.
// The mark wakes a held thread, which then goes back to a sleep that no signal ends.
bool is_marked(Scene& scene, const Thread& thread) {
    if (!is_held(thread)) {
        return false;
    }
    ThreadStatus status = status_of(thread.id);
    while (status.state == 'R' && scene.listener.still_waits(thread.call)) {
        sched_yield();
        status = status_of(thread.id);
    }
    return status.state == 'D';
}

// The marked thread is usually the first, but for SIGCHLD it is the one that forked the child.
std::pair<bool, bool> claim_of(Scene& scene, const Thread& thread) {
    return {is_marked(scene, thread), thread.id == thread.process->id};
}

bool has_signal(Scene& scene, const Thread& thread, const ThreadStatus& status) {
    const SignalSet accepted = accepted_by(thread, status);
    SignalSet for_process = status.pending_for_process & accepted;
    if (for_process != 0) {
        const auto own_claim = claim_of(scene, thread);
        for (const Thread* other : thread.process->threads) {
            if (for_process != 0 && other != &thread && claim_of(scene, *other) > own_claim) {
                for_process &= ~accepted_by(*other, status_of(other->id));
            }
        }
    }
    return ((status.pending & accepted) | for_process) != 0;
}

Interruption interruption_of(const Thread& thread, const ThreadStatus& status) {
    constexpr SignalSet kStops =
        signal_bit(SIGSTOP) | signal_bit(SIGTSTP) | signal_bit(SIGTTIN) | signal_bit(SIGTTOU);
    const SignalSet accepted = accepted_by(thread, status) & ~thread.wait.awaited;
    const SignalSet any = status.pending | status.pending_for_process;
    const SignalSet own = thread.id == thread.process->id ? any : status.pending;
    if ((own & accepted & ~status.blocked) == 0) {
        return Interruption::kEndsCall;
    }
    const bool only_stops = (any & accepted_by(thread, status) & ~(kStops & ~status.caught)) == 0;
    return only_stops ? Interruption::kOnlyStops : Interruption::kMayRestartCall;
}

void check(Scene& scene, Thread& thread) {
    const ThreadStatus status = status_of(thread.id);
    if (!is_held(thread) || thread.repeats_call) {
        if (status.ended()) {
            scene.forget(thread);
        }
    } else if ((status.pending & signal_bit(SIGKILL)) != 0 ||
               !scene.listener.still_waits(thread.call)) {
        // Time stands until it has gone.
        scene.roster.set_running(thread);
    } else if (status.tracer != 0 && (status.pending & signal_bit(SIGSTOP)) != 0) {
        thread.repeats_call = true;
        scene.listener.answer(thread.call, kCallAgain);
    } else if (thread.state == State::kReady) {
        thread.may_have_signal = true;
    } else if (has_signal(scene, thread, status)) {
        thread.interruption = interruption_of(thread, status);
        scene.roster.set_ready(thread, scene.now, Wake::kSignal);
    }
}

}  // namespace

void check_signals_of(Scene& scene, Thread& thread) {
    if (std::exchange(thread.may_have_signal, false) || thread.wait.blocked) {
        check(scene, thread);
    }
}

void check_all_signals(Scene& scene) {
    for (Thread* thread : listed(scene.roster.all())) {
        check(scene, *thread);
    }
}

}  // namespace ronic::virtual_clock
