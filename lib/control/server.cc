#include "control/server.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include <atomic>
#include <thread>

#include "control/endpoint.h"
#include "control/session.h"

namespace ronic::control {
namespace {

constexpr size_t kMaxConnections = 4096;

// Accepting fails at once while descriptors are short, and the listener stays readable.
constexpr auto kAcceptPause = std::chrono::milliseconds(100);

}  // namespace

// A session has a thread because its commands may wait: for a neighbour, or for a large unmap.
class Server::Worker {
public:
    Worker(Descriptor connection, const Services& services, int ended_event)
        : socket_(std::move(connection)),
          thread_([this, &services, ended_event] { run(services, ended_event); }) {}

    ~Worker() {
        shutdown(socket_.fd(), SHUT_RDWR);
        thread_.join();
    }

    bool ended() const { return ended_; }

private:
    void run(const Services& services, int ended_event) {
        try {
            Session(socket_, services).run();
        } catch (const std::system_error& error) {
            if (error.code().value() != EIO) {
                services.log(std::string("closed a connection: ") + error.what());
            }
        } catch (const std::exception& error) {
            services.log(std::string("closed a connection: ") + error.what());
        }
        ended_ = true;
        signal_event(ended_event);
    }

    hostif::Socket socket_;
    std::atomic<bool> ended_ = false;
    std::thread thread_;
};

Server::Server(const std::string& socket_path, Services services)
    : services_(std::move(services)),
      endpoint_(std::make_unique<Endpoint>(socket_path, services_.nics)),
      worker_ended_(make_event_descriptor()) {}

Server::~Server() = default;

void Server::serve(int stop_fd) {
    std::array<pollfd, 3> watched = {
        {{stop_fd, POLLIN}, {worker_ended_.get(), POLLIN}, {endpoint_->listener(), POLLIN}}};
    const auto& [stop, ended, listener] = watched;
    while (true) {
        checked(TEMP_FAILURE_RETRY(poll(watched.data(), watched.size(), -1)), "poll");
        if (stop.revents != 0) {
            return;
        }
        if (ended.revents != 0) {
            eventfd_t count = 0;
            eventfd_read(worker_ended_.get(), &count);
            workers_.remove_if([](const Worker& worker) { return worker.ended(); });
        }
        if (listener.revents != 0) {
            accept_one();
        }
    }
}

void Server::accept_one() {
    try {
        Descriptor connection(
            checked(accept4(endpoint_->listener(), nullptr, nullptr, SOCK_CLOEXEC), "accept"));
        require(workers_.size() < kMaxConnections, EMFILE, "there are too many");
        workers_.emplace_back(std::move(connection), services_, worker_ended_.get());
    } catch (const std::system_error& error) {
        services_.log(std::string("refused a connection: ") + error.what());
        std::this_thread::sleep_for(kAcceptPause);
    }
}

}  // namespace ronic::control
