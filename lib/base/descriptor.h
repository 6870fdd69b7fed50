// Sole ownership of a file descriptor.
#pragma once

#include <array>
#include <utility>

namespace ronic {

class Descriptor {
public:
    Descriptor() = default;
    explicit Descriptor(int fd) : fd_(fd) {}
    Descriptor(Descriptor&& other) noexcept : fd_(other.release()) {}
    Descriptor& operator=(Descriptor&& other) noexcept;
    ~Descriptor();

    int get() const { return fd_; }
    bool valid() const { return fd_ >= 0; }
    int release() { return std::exchange(fd_, -1); }

private:
    int fd_ = -1;
};

// A non-blocking eventfd, by which one thread or process wakes another.
Descriptor make_event_descriptor();
void signal_event(int fd);

// Of Unix sockets of that type, such as SOCK_STREAM.
std::array<Descriptor, 2> make_socket_pair(int type);

// The end for reading, and then that for writing.
std::array<Descriptor, 2> make_pipe(int flags = 0);

// Also true if the pipe still holds bytes, which it keeps.
bool has_writer(int pipe);

}  // namespace ronic
