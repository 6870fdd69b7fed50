#include "app/daemon_log.h"

#include <fmt/core.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "app/messages.h"

namespace ronic::app {

bool DaemonLog::within_rate() {
    constexpr auto kPerLine = std::chrono::milliseconds(100);
    constexpr int kBurstLines = 1000;
    const Instant now = std::chrono::steady_clock::now();
    const Instant next = std::max(paid_until_, now) + kPerLine;
    if (next - now > kBurstLines * kPerLine) {
        return false;
    }
    paid_until_ = next;
    return true;
}

void DaemonLog::write(std::string_view line) {
    const std::scoped_lock lock(mutex_);
    pollfd writable{STDERR_FILENO, POLLOUT};
    if (poll(&writable, 1, 0) <= 0 || !within_rate()) {
        ++left_out_;
    } else if (const uint64_t count = std::exchange(left_out_, 0); count != 0) {
        report(fmt::format("({} lines came too fast, and are lost) {}", count, line));
    } else {
        report(line);
    }
}

}  // namespace ronic::app
