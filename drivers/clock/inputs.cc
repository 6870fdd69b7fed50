#include "drivers/clock/inputs.h"

#include <fmt/core.h>
#include <poll.h>
#include <sys/sysmacros.h>

#include <algorithm>
#include <filesystem>

#include "base/timespec.h"

namespace ronic::virtual_clock {
namespace {

FileId id_of(const struct stat& file) {
    return {file.st_dev, file.st_ino};
}

// Epoll sets, event descriptors and their like have no type, and all have one inode.
bool is_anonymous(const struct stat& file) {
    return (file.st_mode & S_IFMT) == 0;
}

// /dev/tty.
bool is_own_terminal(const struct stat& file) {
    return S_ISCHR(file.st_mode) && file.st_rdev == makedev(5, 0);
}

bool has_path(int file) {
    std::error_code unknown;
    return std::filesystem::read_symlink(fmt::format("/proc/self/fd/{}", file), unknown)
        .is_absolute();
}

bool is_silent(const Descriptor& file) {
    pollfd readable{file.get(), POLLIN};
    return poll(&readable, 1, 0) == 0;
}

std::vector<Descriptor> files_behind(const Process& process, std::set<int> numbers) {
    std::vector<Descriptor> files;
    for (std::vector<int> left(numbers.begin(), numbers.end()); !left.empty();) {
        const int number = left.back();
        left.pop_back();
        Descriptor copy;
        try {
            copy = process.copy_of(number);
        } catch (const std::system_error&) {
            continue;  // It has been closed.
        }
        struct stat file{};
        fstat(copy.get(), &file);
        const auto members =
            is_anonymous(file) ? files_in_set(copy.get()) : std::vector<WatchedFile>{};
        for (const WatchedFile& member : members) {
            if (numbers.insert(member.number).second) {
                left.push_back(member.number);
            }
        }
        if (members.empty()) {
            files.push_back(std::move(copy));
        }
    }
    return files;
}

}  // namespace

std::vector<Descriptor> files_awaited_by(const Thread& thread) {
    std::set<int> numbers;
    for (const Wait::File& file : thread.wait.files) {
        if (file.events != 0) {
            numbers.insert(file.number);
        }
    }
    return files_behind(*thread.process, std::move(numbers));
}

void Inputs::note_files_of(pid_t command) {
    timespec now{};
    clock_gettime(CLOCK_REALTIME_COARSE, &now);
    began_ = from_timespec(now);
    for (const int fd : numbers_in(fmt::format("/proc/{}/fd", command))) {
        const std::string path = fmt::format("/proc/{}/fd/{}", command, fd);
        if (struct stat file{}; stat(path.c_str(), &file) == 0 && !is_anonymous(file)) {
            inherited_.insert(id_of(file));
        }
    }
}

bool Inputs::is_inherited(const struct stat& file) const {
    return inherited_.contains(id_of(file));
}

// A descriptor's link in /proc has the permissions with which the file was opened.
bool Inputs::has_own_writer(const struct stat& pipe) const {
    for (const auto& [id, process] : roster_.processes()) {
        for (const int fd : numbers_in(fmt::format("/proc/{}/fd", id))) {
            const std::string path = fmt::format("/proc/{}/fd/{}", id, fd);
            struct stat file{};
            if (stat(path.c_str(), &file) == 0 && id_of(file) == id_of(pipe) &&
                lstat(path.c_str(), &file) == 0 && (file.st_mode & S_IWUSR) != 0) {
                return true;
            }
        }
    }
    return false;
}

bool Inputs::has(int file) const {
    struct stat status{};
    fstat(file, &status);
    if (is_inherited(status) || is_own_terminal(status)) {
        return true;
    }
    if (!S_ISFIFO(status.st_mode) || !has_path(file)) {
        return false;
    }
    // Nobody need know of one that the command has made, such as mpirun's for a debugger.
    const bool is_known = from_timespec(status.st_ctim) < began_ || has_writer(file);
    return is_known && !has_own_writer(status);
}

Inputs::Interest Inputs::interest_of(Thread& thread) const {
    if (thread.ignores_input) {
        return Interest::kNone;
    }
    const auto is_input = [&](const Descriptor& file) { return has(file.get()); };
    const auto is_to_come = [&](const Descriptor& file) {
        return is_input(file) && is_silent(file);
    };
    if (std::ranges::any_of(files_behind(*thread.process, thread.looks_at), is_to_come)) {
        return Interest::kAwaits;
    }
    const std::vector<Descriptor> awaited = files_awaited_by(thread);
    const auto inputs = static_cast<size_t>(std::ranges::count_if(awaited, is_input));
    if (inputs == 0) {
        thread.ignores_input = true;
        return Interest::kNone;
    }
    return inputs == awaited.size() ? Interest::kAwaits : Interest::kWatches;
}

}  // namespace ronic::virtual_clock
