// What /proc says of a thread or a process.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/units.h"

namespace ronic::virtual_clock {

using SignalSet = uint64_t;
using FileId = std::pair<dev_t, ino_t>;

constexpr SignalSet signal_bit(int number) {
    return SignalSet{1} << (number - 1);
}

struct ThreadStatus {
    char state = 'X';  // As ps shows it.
    pid_t process = 0;
    pid_t parent = 0;
    pid_t own_id = 0;  // The thread's id in its own PID namespace.
    pid_t tracer = 0;
    SignalSet pending = 0;
    SignalSet pending_for_process = 0;
    SignalSet blocked = 0;
    SignalSet caught = 0;

    bool ended() const { return state == 'X' || state == 'Z'; }
};

ThreadStatus status_of(pid_t thread);

// Empty if the file cannot be read, as when the process has gone.
std::string proc_file(pid_t thread, const char* name);

// Of a thread, to the nanosecond.
Nanos cpu_time_of(pid_t thread);
// Of a process. It grows at each tick of the kernel that finds the process outside a system call.
Nanos user_time_of(pid_t process);

// The entries of a folder that are numbers, such as those of /proc/PID/task.
std::vector<pid_t> numbers_in(const std::string& folder);

struct WatchedFile {
    int number = 0;  // The descriptor by which it was added.
    ino_t inode = 0;
};

// What an epoll set watches, by our own descriptor for it. Nothing for any other file.
std::vector<WatchedFile> files_in_set(int fd);

// This machine's /proc/cpuinfo, with the rate of the virtual timestamp counter.
std::string virtual_cpu_info();

}  // namespace ronic::virtual_clock
