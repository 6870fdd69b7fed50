#include "daemon/control/server.h"

#include <fmt/core.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <filesystem>
#include <thread>

#include "base/timespec.h"
#include "daemon/control/at_once.h"
#include "daemon/control/endpoint.h"
#include "daemon/control/session.h"

namespace ronic::control {
namespace {

// Accepting fails at once while descriptors are short, and the listener stays readable.
constexpr auto kAcceptPause = std::chrono::milliseconds(100);

constexpr size_t kMostRefused = 64;
constexpr std::chrono::seconds kRefusedOpenFor{1};

// The rest are for ports, captures, refused connections, and those that arrive with a request.
uint64_t descriptors_for_clients() {
    constexpr uint64_t kMostKept = 1024;
    rlimit limit{};
    checked(getrlimit(RLIMIT_NOFILE, &limit), "getrlimit");
    return limit.rlim_cur - std::min(limit.rlim_cur / 4, kMostKept);
}

Services services_for(const GuestSocket& socket, const Services& all) {
    Services services = all;
    services.for_guests = true;
    services.find_host = nullptr;
    services.nics.clear();
    for (const std::string& name : socket.nics) {
        const auto has_name = [&](const nic::Nic* nic) { return nic->config().name == name; };
        const auto found = std::ranges::find_if(all.nics, has_name);
        invariant(found != all.nics.end(), "a socket names a NIC that the daemon lacks");
        services.nics.push_back(*found);
    }
    return services;
}

// `names` is empty, or has one for each NIC.
std::vector<ShownNic> shown_as(const std::vector<nic::Nic*>& nics,
                               std::span<const std::string> names) {
    std::vector<ShownNic> shown;
    shown.reserve(nics.size());
    for (nic::Nic* nic : nics) {
        shown.push_back({names.empty() ? nic->config().name : names[shown.size()], nic});
    }
    return shown;
}

Nanos thread_cpu_time() {
    timespec used{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return from_timespec(used);
}

ucred credentials_of(const host::Socket& connection) {
    ucred peer{};
    socklen_t size = sizeof peer;
    checked(getsockopt(connection.fd(), SOL_SOCKET, SO_PEERCRED, &peer, &size), "SO_PEERCRED");
    return peer;
}

}  // namespace

struct Server::Door {
    Door(size_t position, const std::string& path, Permissions rules, Services behind,
         std::span<const std::string> names = {})
        : number(position),
          permissions(std::move(rules)),
          services(std::move(behind)),
          endpoint(path, shown_as(services.nics, names), permissions) {
        services.refresh_counters = std::bind_front(&Endpoint::refresh_counters, &endpoint);
    }

    size_t number;  // In the ledger. A host's is the main door's, so that quotas hold across hosts.
    Permissions permissions;
    Services services;
    Endpoint endpoint;
};

// A session has a thread because its commands may wait: for a neighbour, or for a large unmap.
class Server::Worker {
public:
    // Leaves the connection where it is if the client is over a quota.
    Worker(host::Socket& connection, const Services& services, const Client& client,
           int ended_event)
        : charge_(client.account, nic::Quota::kConnections, 1),
          session_(std::in_place, socket_, services, client) {
        std::swap(socket_, connection);
        thread_ = std::thread([this, &services, ended_event, busy = Busy(services.activity)] {
            run(services.log, ended_event);
        });
    }

    ~Worker() {
        shutdown(socket_.fd(), SHUT_RDWR);
        thread_.join();
    }

    bool ended() const { return ended_; }

private:
    void run(const Log& log, int ended_event) {
        try {
            session_->run();
        } catch (const std::system_error& error) {
            if (error.code().value() != EIO) {
                log(std::string("closed a connection: ") + error.what());
            }
        } catch (const std::exception& error) {
            log(std::string("closed a connection: ") + error.what());
        }
        session_.reset();
        ended_ = true;
        signal_event(ended_event);
    }

    host::Socket socket_{Descriptor()};
    nic::Charge charge_;
    std::optional<Session> session_;
    std::atomic<bool> ended_ = false;
    std::thread thread_;
};

Server::Server(const std::string& socket_path, const Config& config, const Services& services,
               std::vector<std::string> device_names)
    : log_(services.log),
      activity_(services.activity),
      device_names_(std::move(device_names)),
      ledger_(config.quotas, descriptors_for_clients()),
      changed_(make_event_descriptor()) {
    for (const GuestSocket& socket : config.sockets) {
        const Permissions permissions(socket.access, fmt::format("sockets.{}.access", socket.name));
        doors_.emplace_back(doors_.size(), std::filesystem::absolute(socket.path), permissions,
                            services_for(socket, services));
    }
    Services with_hosts = services;
    with_hosts.find_host = std::bind_front(&Server::find_host, this);
    doors_.emplace_back(doors_.size(), socket_path, Permissions(config.access), with_hosts);
}

Server::~Server() {
    workers_.clear();
    std::vector<std::unique_ptr<Door>> doors;
    doors.reserve(host_doors_.size());
    for (auto& [number, door] : host_doors_) {
        doors.push_back(std::move(door));
    }
    for_each_at_once(doors, [](std::unique_ptr<Door>& door) { door.reset(); });
}

// On a session's thread.
std::string Server::find_host(uint32_t number) {
    const Door& main = doors_.back();
    const size_t each = std::max<size_t>(device_names_.size(), 1);
    const size_t hosts = main.services.nics.size() / each;
    if (number >= hosts) {
        throw_error(ENODEV, fmt::format("there is no host {}; the daemon's hosts are 0 to {}",
                                        number, hosts - 1));
    }
    std::string path = main.endpoint.path_for_host(number);
    const std::scoped_lock lock(host_doors_mutex_);
    if (!host_doors_.contains(number)) {
        Services services = main.services;
        const auto own = std::span(main.services.nics).subspan(number * each, each);
        services.nics.assign(own.begin(), own.end());
        host_doors_.emplace(number, std::make_unique<Door>(main.number, path, main.permissions,
                                                           std::move(services), device_names_));
        signal_event(changed_.get());
    }
    return path;
}

std::vector<Server::Door*> Server::open_doors() {
    std::vector<Door*> doors;
    const std::scoped_lock lock(host_doors_mutex_);
    doors.reserve(doors_.size() + host_doors_.size());
    for (Door& door : doors_) {
        doors.push_back(&door);
    }
    for (const auto& [number, door] : host_doors_) {
        doors.push_back(door.get());
    }
    return doors;
}

// For readers without the preloaded library. A large cluster's take longer, and are then refreshed
// less often, so that this uses little of a core.
void Server::keep_counters_fresh(const std::stop_token& stop) {
    constexpr Nanos kShortestRest = std::chrono::seconds(1);
    constexpr int kRestPerWork = 20;
    pthread_setname_np(pthread_self(), "ronic-counters");
    std::mutex unshared;
    std::condition_variable_any stopping;
    std::unique_lock lock(unshared);
    Nanos rest = kShortestRest;
    while (!stopping.wait_for(lock, stop, rest, [&] { return stop.stop_requested(); })) {
        const Nanos before = thread_cpu_time();
        for (Door* door : open_doors()) {
            door->endpoint.refresh_counters();
        }
        rest = std::max(kShortestRest, kRestPerWork * (thread_cpu_time() - before));
    }
}

void Server::serve(int stop_fd) {
    const std::jthread refresher(std::bind_front(&Server::keep_counters_fresh, this));
    enum : uint8_t { kStop, kChanged, kFirstDoor };
    std::vector<pollfd> watched = {{stop_fd, POLLIN}, {changed_.get(), POLLIN}};
    while (watched[kStop].revents == 0) {
        const std::vector<Door*> doors = open_doors();
        watched.resize(kFirstDoor);
        for (const Door* door : doors) {
            watched.push_back({door->endpoint.listener(), POLLIN});
        }
        const timespec timeout{kRefusedOpenFor.count(), 0};
        await(activity_, watched, refused_.empty() ? nullptr : &timeout);
        while (!refused_.empty() && refused_.front().first <= std::chrono::steady_clock::now()) {
            refused_.pop_front();
        }
        if (watched[kChanged].revents != 0) {
            eventfd_t count = 0;
            eventfd_read(changed_.get(), &count);
            workers_.remove_if([](const Worker& worker) { return worker.ended(); });
        }
        for (size_t index = 0; index < doors.size(); ++index) {
            if (watched[kFirstDoor + index].revents != 0) {
                accept_at(*doors[index]);
            }
        }
    }
    for (Door* door : open_doors()) {
        door->endpoint.stop_listening();
    }
}

void Server::accept_at(const Door& door) {
    Descriptor accepted(accept4(door.endpoint.listener(), nullptr, nullptr, SOCK_CLOEXEC));
    if (!accepted.valid()) {
        log_("cannot accept a connection: " + std::generic_category().message(errno));
        std::this_thread::sleep_for(kAcceptPause);
        return;
    }
    host::Socket connection(std::move(accepted));
    try {
        const ucred peer = credentials_of(connection);
        door.permissions.admit(connection.fd(), peer);
        const Client client{peer.pid, peer.uid,
                            ledger_.account_of(door.number, peer.uid, peer.pid)};
        workers_.emplace_back(connection, door.services, client, changed_.get());
    } catch (const std::system_error& error) {
        log_(std::string("refused a connection: ") + error.what());
        refuse(std::move(connection), error);
    }
}

// It is told why, and stays open for a moment, since a client whose first request finds the socket
// closed would never read the reason.
void Server::refuse(host::Socket connection, const std::runtime_error& reason) {
    const host::Message refusal = refusal_for(reason);
    try {
        connection.send(refusal.code, refusal.body);
    } catch (const std::system_error&) {
        return;  // It has gone already.
    }
    shutdown(connection.fd(), SHUT_WR);
    if (refused_.size() == kMostRefused) {
        refused_.pop_front();
    }
    refused_.emplace_back(std::chrono::steady_clock::now() + kRefusedOpenFor,
                          std::move(connection));
}

}  // namespace ronic::control
