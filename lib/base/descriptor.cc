#include "base/descriptor.h"

#include <fcntl.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/check.h"

namespace ronic {

Descriptor& Descriptor::operator=(Descriptor&& other) noexcept {
    const Descriptor previous(std::exchange(fd_, other.release()));
    return *this;
}

Descriptor::~Descriptor() {
    if (valid()) {
        close(fd_);
    }
}

Descriptor make_event_descriptor() {
    return Descriptor(checked(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "eventfd"));
}

void signal_event(int fd) {
    // It can fail only when the count is full, and then the reader is signalled already.
    eventfd_write(fd, 1);
}

std::array<Descriptor, 2> make_socket_pair(int type) {
    std::array<int, 2> ends{};
    checked(socketpair(AF_UNIX, type | SOCK_CLOEXEC, 0, ends.data()), "socketpair");
    return {Descriptor(ends[0]), Descriptor(ends[1])};
}

std::array<Descriptor, 2> make_pipe(int flags) {
    std::array<int, 2> ends{};
    checked(pipe2(ends.data(), O_CLOEXEC | flags), "making a pipe");
    return {Descriptor(ends[0]), Descriptor(ends[1])};
}

// Without a writer a pipe is at its end, and with a silent one it would block. tee(2) tells the two
// apart, as read(2) would, but takes no byte out.
bool has_writer(int pipe) {
    const auto [unread, copy] = make_pipe();
    return tee(pipe, copy.get(), 1, SPLICE_F_NONBLOCK) != 0;
}

}  // namespace ronic
