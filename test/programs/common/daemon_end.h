// Lets a case end the daemon, which the test names in DAEMON_PID, with the signal DAEMON_SIGNAL.
#pragma once

#include <poll.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <string>

#include "expect.h"

namespace programs {

inline int number_in(const char* variable) {
    const char* text = std::getenv(variable);
    expect(text != nullptr, variable);
    return std::stoi(text);
}

inline void signal_daemon(int signal) {
    expect_call(kill(number_in("DAEMON_PID"), signal) == 0, "kill");
}

// Returns when its process has ended.
inline void end_daemon() {
    pollfd ended{.fd = static_cast<int>(syscall(SYS_pidfd_open, number_in("DAEMON_PID"), 0)),
                 .events = POLLIN};
    expect_call(ended.fd >= 0, "pidfd_open");
    signal_daemon(number_in("DAEMON_SIGNAL"));
    expect_call(poll(&ended, 1, -1) == 1, "poll");
    close(ended.fd);
}

}  // namespace programs
