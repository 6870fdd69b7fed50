// Tells whether a run can never go on, and who waits for what.
#pragma once

#include "drivers/clock/scene.h"

namespace ronic::virtual_clock {

// Whether no thread has a timeout of its own before `limit`, and all that poll or spin have been
// given long enough for theirs.
bool threads_have_given_up(const Scene& scene, Instant limit);

// The first timer, or timeout of a thread's own.
Instant next_own_deadline(const Scene& scene);

// Whether something outside the command may still wake one: its input, a server, SIGCONT, or a
// timeout that is in real time.
bool waits_for_outside(const Scene& scene);

// A line for each thread.
std::vector<std::string> describe_waits(const Scene& scene);

}  // namespace ronic::virtual_clock
