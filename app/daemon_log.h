// The daemon's log, on standard error. Lcores write to it, so it never waits for a reader. Programs
// and peers can cause lines, so it bounds their rate.
#pragma once

#include <mutex>
#include <string_view>

#include "base/units.h"

namespace ronic::app {

class DaemonLog {
public:
    // Any thread may call it. A line that finds no room, or comes too fast, is left out, and a
    // later one says how many were.
    void write(std::string_view line);

private:
    bool within_rate();

    std::mutex mutex_;
    uint64_t left_out_ = 0;
    Instant paid_until_{};  // Each line moves it on by its share of the rate.
};

}  // namespace ronic::app
