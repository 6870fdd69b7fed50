// The system calls that the clock stops a thread at, and what it does with each.
//
// A call is tried when its thread's turn has come, and again each time that its wait has ended. A
// handler keeps nothing between tries: Thread::wake says why it is tried, and a timeout counts from
// Thread::called_at.
#pragma once

#include <variant>

#include "base/timespec.h"
#include "drivers/clock/scene.h"

namespace ronic::virtual_clock {

// The call returns this, or fails if it is a negative errno value.
struct Answer {
    long result = 0;
};

struct AnswerWithFile {
    Descriptor file;
    bool close_on_exec = true;
};

// The kernel carries it out.
struct PassOn {};

using Verdict = std::variant<Answer, AnswerWithFile, PassOn, Wait>;

// One that throws std::system_error leaves the call to the kernel, which knows how to refuse it.
using Handler = Verdict (*)(Scene& scene, Thread& thread);

struct CallKind {
    // Whether a thread that makes the call has got somewhere, or that depends on what it finds.
    enum class Sign : uint8_t { kOfProgress, kOfNothing };

    int number = 0;
    const char* name = nullptr;
    Handler handler = nullptr;
    Sign sign = Sign::kOfProgress;
};

std::span<const CallKind> descriptor_calls();
std::span<const CallKind> futex_calls();
std::span<const CallKind> library_calls();
std::span<const CallKind> poll_calls();
std::span<const CallKind> process_calls();
std::span<const CallKind> time_calls();
std::span<const CallKind> timer_calls();

std::vector<int> intercepted_calls();
const CallKind& kind_of(const Call& call);

Verdict pass_on(Scene& scene, Thread& thread);

// For a thread that has gone to sleep in the kernel, where SO_SNDTIMEO counts real time.
void name_real_timeout_of_write(Scene& scene, Thread& thread);

// For a call that would not wait, and has found nothing. A thread that keeps making such calls
// idles, and meanwhile waits for `files` too.
Verdict found_nothing(Scene& scene, Thread& thread, Verdict result,
                      std::vector<Wait::File> files = {});

// These throw EINVAL for what the kernel would refuse. A time that is too long is Nanos::max().
Nanos to_nanos(const timespec& time);
Nanos to_nanos(const timeval& time);
timeval to_timeval(Nanos time);

Instant after(Instant start, Nanos duration);
// When `clock` shows `time`.
Instant when_shown(const Scene& scene, clockid_t clock, Nanos time);
// What `clock` shows to a thread that reads it by a system call.
Nanos take_reading(Scene& scene, Thread& thread, clockid_t clock);

// For a pointer to a timespec, which is null for a wait without end.
Instant deadline_after(const Thread& thread, uint64_t timeout);

// It fills the program's buffer from the seed, and returns how much.
long fill_with_random(Scene& scene, const Thread& thread, uint64_t address, uint64_t size);

}  // namespace ronic::virtual_clock
