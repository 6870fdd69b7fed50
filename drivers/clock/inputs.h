// The files through which the outside writes to the command: those that it inherited, its terminal,
// and named pipes that another program writes to, or has made.
#pragma once

#include <sys/stat.h>

#include <set>

#include "drivers/clock/roster.h"

namespace ronic::virtual_clock {

class Inputs {
public:
    enum class Interest : uint8_t {
        kNone,
        // Among other files and without a timeout, as launchers do for as long as they run.
        kWatches,
        kAwaits,
    };

    explicit Inputs(const Roster& roster) : roster_(roster) {}

    void note_files_of(pid_t command);
    bool is_inherited(const struct stat& file) const;
    // For our own copy of a file.
    bool has(int file) const;

    // In input that has not come yet.
    Interest interest_of(Thread& thread) const;

private:
    bool has_own_writer(const struct stat& pipe) const;

    const Roster& roster_;
    std::set<FileId> inherited_;
    Nanos began_{};  // By the clock that stamps files.
};

// Copies of the files that a thread waits for. An epoll set stands for those that it watches.
std::vector<Descriptor> files_awaited_by(const Thread& thread);

}  // namespace ronic::virtual_clock
