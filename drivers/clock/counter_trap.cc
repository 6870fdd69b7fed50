#include "drivers/clock/counter_trap.h"

#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <csignal>

#include "base/check.h"
#include "base/signals.h"
#include "base/timespec.h"
#include "drivers/clock/proc_files.h"

namespace ronic::virtual_clock {
namespace {

thread_local std::atomic<bool> trap_is_set = false;
struct sigaction usual_fault_action{};

// A new thread inherits the trap, so only the kernel knows who has it.
bool lift_trap() {
    int mode = PR_TSC_ENABLE;
    prctl(PR_GET_TSC, &mode);
    prctl(PR_SET_TSC, PR_TSC_ENABLE);
    trap_is_set = false;
    return mode == PR_TSC_SIGSEGV;
}

// The instruction is tried again, so any other fault comes back and has its usual effect.
void on_segmentation_fault(int number, siginfo_t* signal, void* /*context*/) {
    if (signal->si_code == SI_KERNEL && lift_trap()) {
        return;
    }
    sigaction(number, &usual_fault_action, nullptr);
    if (signal->si_code <= SI_USER) {
        raise(number);
    }
}

}  // namespace

// A debugger of the daemon would stop at each reading.
CounterTrap::CounterTrap() : wanted_(status_of(getpid()).tracer == 0) {
    struct sigaction action{};
    action.sa_sigaction = on_segmentation_fault;
    action.sa_flags = SA_SIGINFO | SA_ONSTACK;
    checked(sigaction(SIGSEGV, &action, &usual_fault_action), "sigaction");
    unblock_signal(SIGSEGV);
}

CounterTrap::~CounterTrap() {
    lift_trap();
}

void CounterTrap::set() const {
    if (wanted_ && !trap_is_set) {
        trap_is_set = true;
        prctl(PR_SET_TSC, PR_TSC_SIGSEGV);
    }
}

Instant real_now() {
    timespec now{};
    syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &now);
    return Instant(from_timespec(now));
}

}  // namespace ronic::virtual_clock
