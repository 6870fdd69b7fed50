// The shell on standard input.
#pragma once

#include "app/console.h"

namespace ronic::app {

// Returns at `quit` or the end of the input. A terminal gets a prompt with editing, history and
// completion, which carries on after a refusal. Anything else is a script.
void run_standard_input(Console& console);

}  // namespace ronic::app
