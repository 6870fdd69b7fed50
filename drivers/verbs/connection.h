// One context's ties to the daemon: the control socket and the doorbell.
#pragma once

#include <atomic>

#include "drivers/verbs/memory/pool.h"
#include "hostif/doorbell.h"
#include "hostif/socket.h"

namespace ronic::verbs {

// Commands go under the library's lock, and fail with EIO once the connection is lost.
class Connection {
public:
    // Opens a context on the device. Explains itself on standard error if it cannot.
    Connection(Pool& pool, uint32_t device);
    Connection(const Connection&) = delete;
    Connection& operator=(const Connection&) = delete;

    template <typename Request>
    hostif::Message exchange(const Request& request, std::span<const int> files = {}) const {
        require(!lost(), EIO, "the daemon has gone");
        return socket_.exchange(Request::kCommand, hostif::encode(request), files);
    }

    template <typename Request>
    typename Request::Reply call(const Request& request, std::span<const int> files = {}) const {
        return exchange(request, files).template as<typename Request::Reply>();
    }

    const hostif::Doorbell& doorbell() const { return doorbell_; }
    bool allows_direct_memory() const { return direct_memory_; }
    Descriptor take_async_events() { return std::move(async_events_); }

    // These two need no lock. The first makes no system call, and knows what the second has found.
    bool lost() const { return lost_.load(std::memory_order_relaxed); }
    void check_daemon() const;

    // Returns when the daemon has freed the context.
    void hang_up();

    // In a forked child, whose copy of the socket would keep the context alive after the parent.
    void leave_to_parent();

private:
    void open_context(const Pool& pool, uint32_t device);
    void wake_nic() const;

    mutable std::atomic<bool> lost_ = false;
    hostif::Socket socket_;
    SharedPages doorbell_page_;
    hostif::Doorbell doorbell_;
    Descriptor wake_;
    Descriptor async_events_;
    bool direct_memory_ = false;
};

}  // namespace ronic::verbs
