// Where the daemon is, and what to say when it is not there.
#pragma once

#include <string>

namespace ronic::verbs {

// Empty if the environment names none.
std::string daemon_socket_path();

// One line on standard error, once in a process. `error` is an errno value.
void report_missing_daemon(int error);

}  // namespace ronic::verbs
