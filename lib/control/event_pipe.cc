#include "control/event_pipe.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <string>
#include <vector>

#include "base/check.h"

namespace ronic::control {
namespace {

// Room for an event from each of 65,536 objects. It is Linux's default limit for a pipe.
constexpr int kLargestPipe = 1 << 20;

}  // namespace

EventPipe::EventPipe(Kind kind) : record_size_(static_cast<size_t>(kind)) {
    std::array<int, 2> ends{};
    checked(pipe2(ends.data(), O_CLOEXEC | O_NONBLOCK), "pipe");
    read_end_ = Descriptor(ends[0]);
    write_end_ = Descriptor(ends[1]);
}

Descriptor EventPipe::open_for_program() const {
    const std::string path = "/proc/self/fd/" + std::to_string(read_end_.get());
    return Descriptor(checked(open(path.c_str(), O_RDONLY | O_CLOEXEC), "reopening a pipe"));
}

bool EventPipe::write_record(const ib_uverbs_async_event_desc& record) const {
    return write(write_end_.get(), &record, record_size_) > 0;
}

bool EventPipe::post(uint64_t cookie, ibv_event_type type) {
    const std::scoped_lock lock(mutex_);
    const ib_uverbs_async_event_desc record{.element = cookie, .event_type = type};
    return write_record(record) ||
           (fcntl(write_end_.get(), F_SETPIPE_SZ, kLargestPipe) > 0 && write_record(record));
}

// A pipe cannot be edited, so it is emptied and the other records are written back.
uint32_t EventPipe::withdraw(uint64_t cookie) {
    const std::scoped_lock lock(mutex_);
    int unread = 0;
    if (ioctl(read_end_.get(), FIONREAD, &unread) != 0 || unread == 0) {
        return 0;
    }
    std::vector<std::byte> bytes(static_cast<size_t>(unread));
    const ssize_t size = read(read_end_.get(), bytes.data(), bytes.size());
    uint32_t withdrawn = 0;
    for (size_t at = 0; static_cast<ssize_t>(at + record_size_) <= size; at += record_size_) {
        ib_uverbs_async_event_desc record{};
        std::memcpy(&record, &bytes[at], record_size_);
        if (record.element == cookie) {
            ++withdrawn;
        } else {
            write_record(record);
        }
    }
    return withdrawn;
}

}  // namespace ronic::control
