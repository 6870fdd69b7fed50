// What the command can wait for that does not keep to its clock: the files that it inherited, and
// servers that it did not start. Those answer in real time.
#pragma once

#include <sys/stat.h>

#include <set>

#include "drivers/clock/roster.h"

namespace ronic::virtual_clock {

class Outside {
public:
    // The clock must wait for a thread's sake. Both times are real.
    struct Hold {
        const Thread* thread = nullptr;
        Nanos so_far{};
        Nanos left{};
    };

    void note_files_of(pid_t command);
    void note_listener(uint16_t port) { own_ports_.insert(port); }
    // Returns whether the server is outside.
    bool note_connection(int socket, uint16_t port);

    // Whether the file's other end may be outside.
    bool has(const struct stat& file) const;
    bool may_wake(const Thread& thread) const;

    // Nothing if the clock can move to `time` without having outrun real time during such a wait.
    std::optional<Hold> hold_before(Instant time, const Roster& roster);

private:
    bool keeps_real_time(Thread& thread) const;

    std::set<FileId> inherited_;
    std::set<FileId> connections_;
    std::set<uint16_t> own_ports_;
    Instant next_look_{};
};

}  // namespace ronic::virtual_clock
