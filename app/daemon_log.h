// The daemon's log, on standard error. Lcores write to it, so it never waits for a reader.
#pragma once

#include <mutex>
#include <string_view>

namespace ronic::app {

class DaemonLog {
public:
    // Any thread may call it. A line that finds no room is left out, and a later one says how many
    // were.
    void write(std::string_view line);

private:
    std::mutex mutex_;
    uint64_t left_out_ = 0;
};

}  // namespace ronic::app
