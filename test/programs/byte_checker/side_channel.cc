#include "byte_checker/side_channel.h"

#include <netdb.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/time.h>

#include <cerrno>
#include <memory>
#include <span>

#include "common/expect.h"

namespace programs {
namespace {

using Addresses = std::unique_ptr<addrinfo, decltype(&freeaddrinfo)>;

// A null `host` gives the wildcard address.
Addresses resolve(const char* host, const char* port) {
    addrinfo hints{};
    hints.ai_flags = AI_PASSIVE;
    hints.ai_family = AF_INET;
    hints.ai_socktype = SOCK_STREAM;
    addrinfo* found = nullptr;
    if (const int error = getaddrinfo(host, port, &hints, &found); error != 0) {
        fail("cannot resolve the side channel's address: %s", gai_strerror(error));
    }
    return {found, freeaddrinfo};
}

// A debugger's stop interrupts a call that has a time limit, even where no signal is handled.
bool receive_whole(int socket, std::span<std::byte> bytes) {
    while (!bytes.empty()) {
        const ssize_t count = recv(socket, bytes.data(), bytes.size(), 0);
        if (count > 0) {
            bytes = bytes.subspan(count);
        } else if (count == 0 || errno != EINTR) {
            return false;
        }
    }
    return true;
}

}  // namespace

Descriptor accept_client(const char* port) {
    const Addresses address = resolve(nullptr, port);
    const Descriptor listener(socket(address->ai_family, SOCK_STREAM, 0), "socket");
    const int enable = 1;
    expect_call(setsockopt(listener.get(), SOL_SOCKET, SO_REUSEADDR, &enable, sizeof(enable)) == 0,
                "setsockopt");
    expect_call(bind(listener.get(), address->ai_addr, address->ai_addrlen) == 0, "bind");
    expect_call(listen(listener.get(), 1) == 0, "listen");
    return {accept(listener.get(), nullptr, nullptr), "accept"};
}

Descriptor connect_to_server(const char* host, const char* port) {
    const Addresses address = resolve(host, port);
    const int client = socket(address->ai_family, SOCK_STREAM, 0);
    expect_call(client >= 0, "socket");
    expect_call(connect(client, address->ai_addr, address->ai_addrlen) == 0, "connect");
    return {client, "socket"};
}

SideChannel::SideChannel(const Descriptor& socket, uint32_t patience_s) : socket_(socket.get()) {
    const timeval limit{.tv_sec = patience_s, .tv_usec = 0};
    expect_call(setsockopt(socket_, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof(limit)) == 0,
                "setsockopt");
}

bool SideChannel::peer_has_left() const {
    pollfd watch{.fd = socket_, .events = POLLRDHUP, .revents = 0};
    return poll(&watch, 1, 0) > 0;
}

void SideChannel::exchange_bytes(const void* ours, void* theirs, size_t size) const {
    const auto whole = static_cast<ssize_t>(size);
    if (send(socket_, ours, size, MSG_NOSIGNAL) != whole ||
        !receive_whole(socket_, {static_cast<std::byte*>(theirs), size})) {
        fail("the peer has left, or does not answer on the side channel");
    }
}

}  // namespace programs
