#include "drivers/clock/outside.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/check.h"

namespace ronic::virtual_clock {
namespace {

// In virtual time. The threads are not looked through for each event of a busy network.
constexpr Nanos kLookInterval = std::chrono::microseconds(100);

FileId id_of(const struct stat& file) {
    return {file.st_dev, file.st_ino};
}

// Epoll sets, event descriptors and their like have no type, and all have one inode.
bool is_anonymous(const struct stat& file) {
    return (file.st_mode & S_IFMT) == 0;
}

bool waits_for_any(const Thread& thread, const std::set<FileId>& files) {
    const auto is_among = [&](const FileId& id) { return files.contains(id); };
    return !files.empty() && std::ranges::any_of(thread.wait.files, [&](const Wait::File& file) {
        struct stat status{};
        checked(fstat(file.copy.get(), &status), "fstat");
        return is_anonymous(status) ? std::ranges::any_of(files_in_set(file.copy.get()), is_among)
                                    : is_among(id_of(status));
    });
}

bool is_connecting(const Thread& thread) {
    return thread.state == Thread::State::kInKernel && thread.connects_to_outside;
}

}  // namespace

void Outside::note_files_of(pid_t command) {
    for (const int fd : numbers_in(fmt::format("/proc/{}/fd", command))) {
        const std::string path = fmt::format("/proc/{}/fd/{}", command, fd);
        if (struct stat file{}; stat(path.c_str(), &file) == 0 && !is_anonymous(file)) {
            inherited_.insert(id_of(file));
        }
    }
}

bool Outside::note_connection(int socket, uint16_t port) {
    struct stat file{};
    checked(fstat(socket, &file), "fstat");
    if (own_ports_.contains(port)) {
        connections_.erase(id_of(file));
        return false;
    }
    connections_.insert(id_of(file));
    return true;
}

bool Outside::has(const struct stat& file) const {
    return inherited_.contains(id_of(file)) || connections_.contains(id_of(file));
}

bool Outside::may_wake(const Thread& thread) const {
    return is_connecting(thread) || waits_for_any(thread, connections_) ||
           waits_for_any(thread, inherited_);
}

// Launchers watch their input for as long as they run, so that counts only under a timeout.
bool Outside::keeps_real_time(Thread& thread) const {
    Wait& wait = thread.wait;
    if (thread.state != Thread::State::kWaiting) {
        return is_connecting(thread);
    }
    if (!wait.keeps_real_time) {
        const bool has_timeout = !wait.idle && wait.deadline != kNever;
        wait.keeps_real_time = has_timeout ? may_wake(thread) : waits_for_any(thread, connections_);
    }
    return *wait.keeps_real_time;
}

std::optional<Outside::Hold> Outside::hold_before(Instant time, const Roster& roster) {
    if (time < next_look_) {
        return std::nullopt;
    }
    const Instant real = std::chrono::steady_clock::now();
    for (const auto& [number, thread] : roster.all()) {
        const Nanos so_far = real - thread->tried_at.real;
        const Nanos left = (time - thread->tried_at.on_the_clock) - so_far;
        if (left > Nanos{} && keeps_real_time(*thread)) {
            return Hold{thread, so_far, left};
        }
    }
    next_look_ = time + kLookInterval;
    return std::nullopt;
}

}  // namespace ronic::virtual_clock
