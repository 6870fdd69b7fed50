// What the clock does when a process has started a new program.
#pragma once

#include "drivers/clock/scene.h"

namespace ronic::virtual_clock {

// A debugger is left in real time. Any other program's clocks are turned into system calls, and it
// is named if the clock cannot hold all of it.
void greet_program(Scene& scene, Thread& thread);

}  // namespace ronic::virtual_clock
