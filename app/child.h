// Runs the user's command so that, seen from outside, this process is the command.
#pragma once

#include <string>
#include <vector>

namespace ronic::app {

// Replaces this process. If it cannot, it says why and exits as a shell does: with 127 for a
// command that was not found, and otherwise 126.
[[noreturn]] void execute(std::vector<std::string> command);

// Runs it in a child, passes signals on to it, and returns its wait status. The child is killed if
// this process is.
int supervise(const std::vector<std::string>& command);

// The exit status for that wait status. If a signal ended the child, it ends this process too.
int end_like(int wait_status);

}  // namespace ronic::app
