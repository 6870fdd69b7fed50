#include "drivers/clock/connections.h"

#include <fmt/core.h>
#include <netdb.h>
#include <sys/epoll.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <memory>

#include "base/check.h"

namespace ronic::virtual_clock {
namespace {

template <typename Value>
Value option_of(int socket, int name) {
    Value value{};
    socklen_t size = sizeof value;
    getsockopt(socket, SOL_SOCKET, name, &value, &size);
    return value;
}

SocketAddress address_of(int socket) {
    SocketAddress address;
    getsockname(socket, address.any(), &address.size);
    return address;
}

// Empty for a socket without one. An abstract name is shown with "@", as ss shows it.
std::string name_in(const SocketAddress& address) {
    constexpr size_t kStart = offsetof(sockaddr_un, sun_path);
    std::string name(reinterpret_cast<const char*>(&address.storage) + kStart,
                     std::max<size_t>(address.size, kStart) - kStart);
    if (name.starts_with('\0')) {
        name[0] = '@';
    }
    return name.substr(0, name.find('\0'));
}

bool is_of_this_machine(const std::string& host) {
    const addrinfo hints{.ai_flags = AI_NUMERICHOST};
    addrinfo* found = nullptr;
    if (getaddrinfo(host.c_str(), nullptr, &hints, &found) != 0) {
        return false;
    }
    const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> address(found, freeaddrinfo);
    const Descriptor trial(socket(address->ai_family, SOCK_DGRAM | SOCK_CLOEXEC, 0));
    return bind(trial.get(), address->ai_addr, address->ai_addrlen) == 0;
}

}  // namespace

// The daemon's own socket is no way out.
Connections::Connections()
    : own_processes_{getpid()}, open_(checked(epoll_create1(EPOLL_CLOEXEC), "epoll_create1")) {}

Connections::Endpoint Connections::endpoint_of(int socket, const SocketAddress& address) {
    const int type = option_of<int>(socket, SO_TYPE);
    if (address.storage.ss_family == AF_UNIX) {
        return {type, name_in(address)};
    }
    std::array<char, NI_MAXHOST> text{};
    std::array<char, NI_MAXSERV> port{};
    if (getnameinfo(address.any(), address.size, text.data(), text.size(), port.data(), port.size(),
                    NI_NUMERICHOST | NI_NUMERICSERV) != 0) {
        return {type};
    }
    constexpr std::string_view kMappedPrefix = "::ffff:";
    std::string host = text.data();
    if (host.starts_with(kMappedPrefix)) {
        host.erase(0, kMappedPrefix.size());
    }
    return {type, host == "0.0.0.0" || host == "::" ? "" : host, port.data()};
}

bool Connections::is_own(const Endpoint& peer) const {
    return own_endpoints_.contains(peer) ||
           (own_endpoints_.contains({peer.type, "", peer.port}) && is_of_this_machine(peer.host));
}

bool Connections::leads_out(int socket, const SocketAddress& peer) const {
    const int family = peer.storage.ss_family;
    if (family == AF_UNSPEC || family == AF_NETLINK) {
        return false;
    }
    if (family == AF_UNIX) {
        if (option_of<int>(socket, SO_TYPE) != SOCK_DGRAM) {
            return !own_processes_.contains(option_of<ucred>(socket, SO_PEERCRED).pid);
        }
        // Without a name it can get no answer, as when it only writes to the system's log.
        if (name_in(address_of(socket)).empty()) {
            return false;
        }
    }
    return !is_own(endpoint_of(socket, peer));
}

void Connections::note_call(const Thread& thread, Descriptor socket,
                            std::optional<SocketAddress> peer) {
    own_processes_.insert(thread.process->id);
    pending_[thread.number] = {std::move(socket), peer};
}

void Connections::settle(const Thread& thread) {
    const auto call = pending_.extract(thread.number);
    if (call.empty()) {
        return;
    }
    const auto& [copy, peer] = call.mapped();
    const int socket = copy.get();
    const Endpoint own = endpoint_of(socket, address_of(socket));
    const bool goes_out = peer && leads_out(socket, *peer);
    if (goes_out) {
        add(thread, socket, endpoint_of(socket, *peer));
    }
    const bool has_address = !own.host.empty() || !own.port.empty();
    if (has_address && (!goes_out || own.type == SOCK_DGRAM)) {
        own_endpoints_.insert(own);
    }
}

void Connections::note_accepted(const Thread& thread, int socket, const SocketAddress& peer) {
    const Endpoint client = endpoint_of(socket, peer);
    if (leads_out(socket, peer)) {
        add(thread, socket, client);
    }
    // Anyone may have that port next.
    own_endpoints_.erase(client);
}

void Connections::add(const Thread& thread, int socket, Endpoint peer) {
    struct stat file{};
    fstat(socket, &file);
    Connection& connection = leading_out_[file.st_ino];
    connection.maker = thread.description();
    connection.peers.insert(std::move(peer));
    epoll_event hang_up{.events = EPOLLRDHUP, .data = {.u64 = file.st_ino}};
    epoll_ctl(open_.get(), EPOLL_CTL_ADD, socket, &hang_up);
}

std::optional<std::string> Connections::find_open() {
    if (leading_out_.empty()) {
        return std::nullopt;
    }
    std::set<ino_t> open;
    const std::vector<WatchedFile> members = files_in_set(open_.get());
    for (const WatchedFile& member : members) {
        open.insert(member.inode);
    }
    // One that was refused has hung up too.
    std::vector<epoll_event> hung_up(members.size());
    const int count = epoll_wait(open_.get(), hung_up.data(), static_cast<int>(hung_up.size()), 0);
    for (const epoll_event& event : std::span(hung_up).first(std::max(count, 0))) {
        open.erase(ino_t{event.data.u64});
    }
    for (auto& [socket, connection] : leading_out_) {
        // A server of datagrams may have come after its client.
        std::erase_if(connection.peers, [&](const Endpoint& peer) {
            return peer.type == SOCK_DGRAM && is_own(peer);
        });
    }
    std::erase_if(leading_out_, [&](const auto& entry) {
        return !open.contains(entry.first) || entry.second.peers.empty();
    });
    if (leading_out_.empty()) {
        return std::nullopt;
    }
    const auto& [maker, peers] = leading_out_.begin()->second;
    const auto& [type, host, port] = *peers.begin();
    const std::string place = port.empty() ? fmt::format("{:?}", host) : host + " port " + port;
    return fmt::format("{} is connected to {}", maker,
                       host.empty() && port.empty() ? "a local socket" : place);
}

}  // namespace ronic::virtual_clock
