#include "daemon/control/event_pipe.h"

#include <fcntl.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstring>
#include <string>
#include <vector>

#include "base/check.h"

namespace ronic::control {
namespace {

// Room for an event from each of 65,536 objects. It is Linux's default limit for a pipe.
constexpr int kLargestPipe = 1 << 20;

}  // namespace

EventPipe::EventPipe(Kind kind, int room, Activity* activity)
    : record_size_(static_cast<size_t>(kind)), room_(room), activity_(activity) {
    auto [read_end, write_end] = make_pipe(O_NONBLOCK);
    read_end_ = std::move(read_end);
    write_end_ = std::move(write_end);
    // All of a user's pipes share fs.pipe-user-pages-soft, so each takes only what it needs.
    fcntl(write_end_.get(), F_SETPIPE_SZ, PIPE_BUF);
    epoll_event disarmed{.events = EPOLLONESHOT, .data = {.ptr = this}};
    checked(epoll_ctl(room_, EPOLL_CTL_ADD, write_end_.get(), &disarmed), "epoll_ctl");
}

void EventPipe::refill_from(int room) {
    if (epoll_event ready{}; epoll_wait(room, &ready, 1, 0) == 1) {
        auto& pipe = *static_cast<EventPipe*>(ready.data.ptr);
        const std::scoped_lock lock(pipe.mutex_);
        pipe.write_backlog();
    }
}

Descriptor EventPipe::open_for_program() const {
    const std::string path = "/proc/self/fd/" + std::to_string(read_end_.get());
    return Descriptor(checked(open(path.c_str(), O_RDONLY | O_CLOEXEC), "reopening a pipe"));
}

bool EventPipe::grow() const {
    const int size = fcntl(write_end_.get(), F_GETPIPE_SZ);
    return size < kLargestPipe && fcntl(write_end_.get(), F_SETPIPE_SZ, 2 * size) > 0;
}

// No write is longer than PIPE_BUF, so each takes whole records or none.
bool EventPipe::write_records(std::span<const std::byte> records) const {
    while (!records.empty()) {
        const size_t size = std::min<size_t>(records.size(), PIPE_BUF);
        if (write(write_end_.get(), records.data(), size) > 0) {
            records = records.subspan(size);
        } else if (!grow()) {
            return false;
        }
    }
    return true;
}

bool EventPipe::write_event(const Event& event) const {
    const ib_uverbs_async_event_desc record{.element = event.first, .event_type = event.second};
    return write_records(std::as_bytes(std::span(&record, 1)).first(record_size_));
}

// A few at a time, since an lcore may be waiting for the lock.
void EventPipe::write_backlog() {
    constexpr size_t kMostAtOnce = 64;
    for (size_t count = 0;
         count < kMostAtOnce && !backlog_.empty() && write_event(backlog_.front()); ++count) {
        const Event event = backlog_.front();
        backlog_.pop_front();
        if (--repeats_[event] != 0) {
            backlog_.push_back(event);
        } else {
            repeats_.erase(event);
        }
    }
    if (!backlog_.empty()) {
        await_room();
    }
}

void EventPipe::await_room() {
    epoll_event armed{.events = EPOLLOUT | EPOLLONESHOT, .data = {.ptr = this}};
    epoll_ctl(room_, EPOLL_CTL_MOD, write_end_.get(), &armed);
}

bool EventPipe::post(uint64_t cookie, ibv_event_type type) {
    const std::scoped_lock lock(mutex_);
    const Event event{cookie, type};
    if (activity_ != nullptr) {
        activity_->note_event();
    }
    if (backlog_.empty()) {
        if (write_event(event)) {
            return true;
        }
        await_room();
    }
    if (repeats_[event]++ == 0) {
        backlog_.push_back(event);
    }
    return true;
}

// A pipe cannot be edited, so it is emptied and the other records are written back.
uint32_t EventPipe::withdraw(uint64_t cookie) {
    const std::scoped_lock lock(mutex_);
    uint32_t withdrawn = 0;
    std::erase_if(backlog_, [&](const Event& event) {
        withdrawn += event.first == cookie ? repeats_.extract(event).mapped() : 0;
        return event.first == cookie;
    });
    int unread = 0;
    if (ioctl(read_end_.get(), FIONREAD, &unread) != 0 || unread == 0) {
        return withdrawn;
    }
    std::vector<std::byte> bytes(static_cast<size_t>(unread));
    const ssize_t size = read(read_end_.get(), bytes.data(), bytes.size());
    size_t kept = 0;
    for (size_t at = 0; static_cast<ssize_t>(at + record_size_) <= size; at += record_size_) {
        if (std::memcmp(&bytes[at], &cookie, sizeof cookie) == 0) {
            ++withdrawn;
        } else {
            std::memmove(&bytes[kept], &bytes[at], record_size_);
            kept += record_size_;
        }
    }
    write_records(std::span(bytes).first(kept));
    return withdrawn;
}

}  // namespace ronic::control
