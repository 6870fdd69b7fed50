#include "drivers/clock/preload/spins.h"

#include <span>

#include "base/random.h"
#include "drivers/clock/preload/loop_trace.h"
#include "drivers/clock/preload/signals.h"
#include "drivers/clock/preload/turn.h"

namespace ronic::clock_preload {
namespace {

using Finding = LoopTrace::Finding;

constexpr greg_t kTrapFlag = 0x100;
constexpr greg_t kArithmeticFlags = 0x8d5;

struct Spinner {
    bool long_turn = false;
    uint64_t last_spin = 0;
    uint64_t counting_loop = 0;  // One that has been taken for a spin.
    // Under a debugger.
    std::array<uint64_t, 8> samples{};
    size_t sampled = 0;
    uint64_t sampled_address = 0;
};

[[gnu::tls_model("initial-exec")]] thread_local constinit Spinner spinner;

// Threads take turns, so they can share it.
constinit LoopTrace trace;
constinit std::atomic<const Spinner*> traced = nullptr;

uint64_t digest(uint64_t sum, std::span<const uint64_t> words) {
    for (const uint64_t word : words) {
        sum = Random(sum ^ word).next();
    }
    return sum;
}

uint64_t digest_of_vectors(const mcontext_t& machine) {
    const auto* words = reinterpret_cast<const uint64_t*>(&machine.fpregs->_st);
    const size_t bytes = sizeof machine.fpregs->_st + sizeof machine.fpregs->_xmm;
    return digest(0, {words, bytes / sizeof(uint64_t)});
}

// A conditional jump, move or set. Unoptimised code turns a comparison into a byte before it jumps.
bool decides(const uint8_t* code) {
    const auto row_of = [](uint8_t opcode) { return opcode & 0xf0; };
    const bool has_register_prefix = row_of(code[0]) == 0x40;
    code += has_register_prefix ? 1 : 0;
    if (code[0] != 0x0f) {
        return row_of(code[0]) == 0x70;
    }
    return row_of(code[1]) == 0x40 || row_of(code[1]) == 0x80 || row_of(code[1]) == 0x90;
}

LoopTrace::Step step_at(const ucontext_t& context) {
    const greg_t* registers = context.uc_mcontext.gregs;
    const auto* code = reinterpret_cast<const uint8_t*>(registers[REG_RIP]);
    const uint64_t condition =
        digest_of_vectors(context.uc_mcontext) + (registers[REG_EFL] & kArithmeticFlags);
    return {.address = static_cast<uint64_t>(registers[REG_RIP]),
            .state = digest(condition, {reinterpret_cast<const uint64_t*>(registers), REG_RIP + 1}),
            .condition = decides(code) ? condition : 0,
            .pauses = code[0] == 0xf3 && code[1] == 0x90};
}

// The flag must not get into the kernel or onto the stack, and a loop that reads the counter takes
// time anyway.
bool can_step(const ucontext_t& context) {
    const auto* code = reinterpret_cast<const uint8_t*>(context.uc_mcontext.gregs[REG_RIP]);
    const bool leaves = code[0] == 0x0f && (code[1] == 0x05 || code[1] == 0x31 || code[1] == 0x01);
    return !leaves && code[0] != 0x9c;
}

// A spin that is not the last one again shows that the thread has got somewhere.
void wait_in_spin(uint64_t identity) {
    if (std::exchange(spinner.last_spin, identity) != identity) {
        note_progress();
    }
    idle();
}

void act_on(Finding finding) {
    if (finding == Finding::kSpins) {
        wait_in_spin(trace.lowest_state());
    } else if (finding == Finding::kMaySpin &&
               (spinner.long_turn || spinner.counting_loop == trace.lowest_address())) {
        spinner.counting_loop = trace.lowest_address();
        wait_in_spin(spinner.counting_loop);
    }
}

bool on_step(const siginfo_t& signal, ucontext_t& context) {
    if (signal.si_code != TRAP_TRACE) {
        return false;
    }
    const bool follows = traced == &spinner && can_step(context);
    const Finding finding = follows ? trace.add(step_at(context)) : Finding::kComputes;
    if (finding != Finding::kUndecided) {
        context.uc_mcontext.gregs[REG_EFL] &= ~kTrapFlag;
        traced = nullptr;
        act_on(finding);
    }
    return true;
}

// A debugger takes the traps for its own. There, a short loop spins if several signals have found
// it in the same state, with the same variables below its stack pointer.
void sample(const ucontext_t& context) {
    constexpr uint64_t kShortLoopBytes = 128;
    constexpr size_t kRedZoneWords = 16;
    constexpr ptrdiff_t kRepeats = 3;
    const LoopTrace::Step step = step_at(context);
    const auto* stack = reinterpret_cast<const uint64_t*>(context.uc_mcontext.gregs[REG_RSP]);
    const uint64_t state = digest(step.state, {stack - kRedZoneWords, kRedZoneWords});
    if (step.address - spinner.sampled_address + kShortLoopBytes > 2 * kShortLoopBytes) {
        spinner.samples = {};
        spinner.sampled_address = step.address;
    }
    if (std::ranges::count(spinner.samples, state) >= kRepeats) {
        spinner.samples = {};
        wait_in_spin(spinner.sampled_address);
    } else {
        spinner.samples[spinner.sampled++ % spinner.samples.size()] = state;
    }
}

bool on_probe(const siginfo_t& signal, ucontext_t& context) {
    const int flags = signal.si_value.sival_int;
    const int mark = flags & ~(host::kProbeLongTurn | host::kProbeDebugged);
    if (signal.si_code != SI_QUEUE || mark != host::kProbeMark) {
        return false;
    }
    if (charge_computing()) {
        catch_up();
    }
    greg_t& processor_flags = context.uc_mcontext.gregs[REG_EFL];
    if ((processor_flags & kTrapFlag) != 0 || !can_step(context)) {
        return true;
    }
    if ((flags & host::kProbeDebugged) != 0) {
        sample(context);
    } else if (sigismember(&context.uc_sigmask, SIGTRAP) == 0) {
        spinner.long_turn = (flags & host::kProbeLongTurn) != 0;
        traced = &spinner;
        trace.restart();
        processor_flags |= kTrapFlag;
    }
    return true;
}

}  // namespace

void watch_for_spins() {
    share_signal(SIGTRAP, on_step);
    share_signal(SIGURG, on_probe);
}

}  // namespace ronic::clock_preload
