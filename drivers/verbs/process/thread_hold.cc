#include "drivers/verbs/process/thread_hold.h"

#include <linux/futex.h>
#include <malloc.h>
#include <sys/single_threaded.h>
#include <sys/wait.h>

#include <chrono>
#include <climits>

#include "base/timespec.h"
#include "drivers/verbs/library.h"

extern "C" void lock_streams() asm("_IO_list_lock");
extern "C" void unlock_streams() asm("_IO_list_unlock");

namespace ronic::verbs {
namespace {

using std::chrono::milliseconds;

// glibc's SIGSETXID.
constexpr int kHoldSignal = 33;

// A round that takes longer is abandoned, since a held thread may have a lock that we wait for. The
// next has twice as long.
constexpr milliseconds kFirstPatience{20};
constexpr int kMostRounds = 8;
// The same for the fork itself, should it need a lock that we do not know of.
constexpr milliseconds kLongestFork{10'000};

// The kernel's, since libc refuses to touch this signal.
struct SignalAction {
    void (*handler)(int, siginfo_t*, void*) = nullptr;
    unsigned long flags = 0;
    void* restorer = nullptr;
    uint64_t mask = 0;
};

// Returns whether the time ran out.
bool wait_for_change(const std::atomic<uint32_t>& word, uint32_t value, milliseconds most) {
    const timespec timeout = to_timespec(most);
    return raw::trap(SYS_futex, {raw::as_argument(&word), FUTEX_WAIT_PRIVATE, value,
                                 raw::as_argument(&timeout)}) == -ETIMEDOUT;
}

void wake_all(const std::atomic<uint32_t>& word) {
    raw::trap(SYS_futex, {raw::as_argument(&word), FUTEX_WAKE_PRIVATE, INT_MAX});
}

// A child that no wait() of the program's sees tries the call, and so takes any penalty.
bool filter_allows_hold() {
    const long child = raw::call(SYS_clone, 0, 0, 0, 0, 0);
    if (child == 0) {
        raw::call(SYS_exit_group, raw::call(SYS_setresgid, -1, -1, -1));
    }
    int status = -1;
    return child > 0 && TEMP_FAILURE_RETRY(raw::call(SYS_wait4, child, &status, __WALL)) == child &&
           status == 0;
}

}  // namespace

void ThreadHold::begin(bool frees_libc) {
    if (__libc_single_threaded != 0 || (library.watch.has_own_filter && !filter_allows_hold()) ||
        !take_signal()) {
        return;
    }
    for (int round = 0; round < kMostRounds; ++round) {
        patience_ms_ = kFirstPatience.count() << round;
        if (gather(frees_libc)) {
            return;
        }
    }
}

void ThreadHold::end() {
    if (phase_of(state_) != kIdle) {
        state_ = state_ - phase_of(state_);
        wake_all(state_);
    }
}

void ThreadHold::leave_to_parent() {
    state_ = 0;
    late_ = 0;
}

// Ours stays in front of libc's handler for good, and runs with all signals blocked.
bool ThreadHold::take_signal() {
    SignalAction action;
    raw::call(SYS_rt_sigaction, kHoldSignal, nullptr, &action, sizeof action.mask);
    if (action.handler == on_signal || (action.flags & SA_SIGINFO) == 0) {
        return action.handler == on_signal;
    }
    libcs_handler_ = std::exchange(action.handler, on_signal);
    action.mask = ~uint64_t{0};
    return raw::call(SYS_rt_sigaction, kHoldSignal, &action, nullptr, sizeof action.mask) == 0;
}

// libc returns when every thread has run its handler. Taking the locks shows that they are free.
bool ThreadHold::gather(bool frees_libc) {
    calls_.note_all();
    const uint32_t round = state_ - phase_of(state_) + kPhases + kGathering;
    state_ = round;
    library.libc.setresgid(-1, -1, -1);
    for (uint32_t late = 0; state_ == round && (late = late_) != 0;) {
        if (wait_for_change(late_, late, milliseconds(patience_ms_))) {
            advance(round, kAbandoned);
        }
    }
    if (frees_libc && state_ == round) {
        mallinfo2();
        lock_streams();
        unlock_streams();
    }
    return advance(round, kHolding);
}

// Nothing here has a destructor, since a cancellation may unwind it from the resumed call.
void ThreadHold::on_signal(int number, siginfo_t* signal, void* context) {
    ThreadHold& hold = library.hold;
    ThisThread& thread = this_thread();
    const uint32_t round = hold.state_;
    const bool is_ours = phase_of(round) != kIdle;
    const bool must_wait = is_ours && thread.in_allocator;
    if (must_wait && thread.owed_hold.exchange(round) == 0) {
        ++hold.late_;
    }
    // Looked up first, because the next round may overwrite the notes.
    auto& registers = *static_cast<ucontext_t*>(context);
    const std::optional<SystemCall> interrupted = hold.calls_.interrupted_at(registers);
    hold.libcs_handler_.load()(number, signal, context);
    if (is_ours && !must_wait) {
        hold.wait_through(round);
    }
    if (is_ours) {
        resume_call(registers, interrupted);
    }
}

// No handler of the program's may run meanwhile, but ours must for a later round.
void ThreadHold::join_late(uint32_t round) {
    const uint64_t others = ~(uint64_t{1} << (kHoldSignal - 1));
    uint64_t before = 0;
    raw::trap(SYS_rt_sigprocmask,
              {SIG_BLOCK, raw::as_argument(&others), raw::as_argument(&before), sizeof before});
    --late_;
    wake_all(late_);
    wait_through(round);
    raw::trap(SYS_rt_sigprocmask, {SIG_SETMASK, raw::as_argument(&before), 0, sizeof before});
}

void ThreadHold::wait_through(uint32_t round) {
    const uint32_t holding = round - kGathering + kHolding;
    while (phase_of(round) == kGathering && state_ == round) {
        if (wait_for_change(state_, round, milliseconds(patience_ms_))) {
            advance(round, kAbandoned);
        }
    }
    while (phase_of(round) == kGathering && state_ == holding) {
        if (wait_for_change(state_, holding, kLongestFork)) {
            advance(holding, kAbandoned);
        }
    }
}

// Those who wait need not be woken to go from gathering to holding.
bool ThreadHold::advance(uint32_t from, Phase phase) {
    const bool advanced = state_.compare_exchange_strong(from, from - phase_of(from) + phase);
    if (advanced && phase != kHolding) {
        wake_all(state_);
    }
    return advanced;
}

void AllocatorCall::stop() {
    if (const uint32_t round = this_thread().owed_hold.exchange(0); round != 0) {
        library.hold.join_late(round);
    }
}

}  // namespace ronic::verbs
