// Which of the command's sockets lead to a program outside it.
#pragma once

#include <sys/socket.h>
#include <sys/stat.h>

#include <map>
#include <set>

#include "drivers/clock/thread.h"

namespace ronic::virtual_clock {

struct SocketAddress {
    sockaddr* any() { return reinterpret_cast<sockaddr*>(&storage); }
    const sockaddr* any() const { return reinterpret_cast<const sockaddr*>(&storage); }

    sockaddr_storage storage{};
    socklen_t size = sizeof storage;
};

class Connections {
public:
    Connections();

    // For a call that may give a socket an address, or that aims it at `peer`. The socket is looked
    // at in settle(), when the thread's turn has ended and the kernel has carried the call out.
    void note_call(const Thread& thread, Descriptor socket, std::optional<SocketAddress> peer = {});
    void settle(const Thread& thread);
    void note_accepted(const Thread& thread, int socket, const SocketAddress& peer);

    bool has(const struct stat& file) const {
        return S_ISSOCK(file.st_mode) && leading_out_.contains(file.st_ino);
    }
    // Describes one over which the outside can still send, as "redis-cli (pid 7) is connected to
    // 127.0.0.1 port 6379".
    std::optional<std::string> find_open();

private:
    struct Endpoint {
        int type = 0;
        std::string host;  // Empty for any address, and otherwise an IP address or a socket's name.
        std::string port;

        auto operator<=>(const Endpoint&) const = default;
    };

    struct Connection {
        std::string maker;
        std::set<Endpoint> peers;
    };

    struct Pending {
        Descriptor socket;
        std::optional<SocketAddress> peer;
    };

    static Endpoint endpoint_of(int socket, const SocketAddress& address);
    bool is_own(const Endpoint& peer) const;
    bool leads_out(int socket, const SocketAddress& peer) const;
    void add(const Thread& thread, int socket, Endpoint peer);

    std::map<uint64_t, Pending> pending_;  // By Thread::number.
    std::set<Endpoint> own_endpoints_;
    std::set<pid_t> own_processes_;
    std::map<ino_t, Connection> leading_out_;
    // An epoll set of those. It does not keep a socket open, and forgets one that has been closed.
    Descriptor open_;
};

}  // namespace ronic::virtual_clock
