// The daemon watches copies of a program's descriptors, and lets a call go to the kernel only once
// it will not wait there.
#pragma once

#include <poll.h>

#include "drivers/clock/thread.h"

namespace ronic::virtual_clock {

using Files = std::vector<Wait::File>;

Files copies_of(const Process& process, std::span<const pollfd> wanted);
// The file that is the call's first argument.
Files first_file(const Thread& thread);
bool is_readable(const Files& file);

// A call is patient if it waits for its files without a timeout.
void note_look(Thread& thread, const Files& files, bool is_patient);

}  // namespace ronic::virtual_clock
