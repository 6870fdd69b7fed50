#include "app/daemon_log.h"

#include <fmt/core.h>
#include <poll.h>
#include <unistd.h>

#include <utility>

#include "app/report.h"

namespace ronic::app {

void DaemonLog::write(std::string_view line) {
    const std::scoped_lock lock(mutex_);
    pollfd writable{STDERR_FILENO, POLLOUT};
    if (poll(&writable, 1, 0) <= 0) {
        ++left_out_;
    } else if (const uint64_t count = std::exchange(left_out_, 0); count != 0) {
        report(fmt::format("({} lines found standard error full, and are lost) {}", count, line));
    } else {
        report(line);
    }
}

}  // namespace ronic::app
