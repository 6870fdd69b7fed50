#include "drivers/verbs/connection.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include <cstdio>
#include <system_error>

#include "drivers/verbs/daemon_path.h"

namespace ronic::verbs {
namespace {

hostif::Socket connect_to_daemon() {
    try {
        const std::string path = daemon_socket_path();
        require(!path.empty(), ENOENT, "no socket is named");
        return hostif::Socket::connect(path);
    } catch (const std::system_error& error) {
        report_missing_daemon(error.code().value());
        throw;
    }
}

// Yama lets only a process's ancestors, and one that it names, reach its memory. Without Yama the
// call fails, and if it has no effect the daemon uses /proc/self/mem.
void let_daemon_reach_memory(int socket) {
    ucred daemon{};
    socklen_t size = sizeof daemon;
    if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &daemon, &size) == 0 && daemon.pid != 0) {
        prctl(PR_SET_PTRACER, daemon.pid, 0, 0, 0);
    }
}

}  // namespace

Connection::Connection(Pool& pool, uint32_t device)
    : socket_(connect_to_daemon()),
      doorbell_page_(pool, sizeof(hostif::DoorbellPage)),
      doorbell_(*reinterpret_cast<hostif::DoorbellPage*>(doorbell_page_.pages().start()),
                [this] { wake_nic(); }) {
    let_daemon_reach_memory(socket_.fd());
    try {
        open_context(pool, device);
    } catch (const std::system_error& error) {
        std::fprintf(stderr, "ronic: cannot open device %u: %s\n", device, error.what());
        throw;
    }
}

void Connection::open_context(const Pool& pool, uint32_t device) {
    const Descriptor memory(open("/proc/self/mem", O_RDWR | O_CLOEXEC));
    const std::array descriptors = {pool.file(), memory.get()};
    const hostif::OpenContext request{.device = device,
                                      .doorbell_offset = doorbell_page_.pool_offset()};
    hostif::Message reply = socket_.exchange(hostif::OpenContext::kCommand, hostif::encode(request),
                                             std::span(descriptors).first(memory.valid() ? 2 : 1));
    require(reply.descriptors.size() == 2, EPROTO, "the daemon's reply lacks its descriptors");
    direct_memory_ = reply.as<hostif::OpenContext::Reply>().direct_memory != 0;
    wake_ = std::move(reply.descriptors[0]);
    async_events_ = std::move(reply.descriptors[1]);
}

// This and check_daemon() are raw calls because posting and polling are no cancellation points.
void Connection::wake_nic() const {
    const uint64_t one = 1;
    syscall(SYS_write, wake_.get(), &one, sizeof one);
}

void Connection::check_daemon() const {
    pollfd socket{.fd = socket_.fd()};
    timespec no_wait{};
    if (syscall(SYS_ppoll, &socket, 1, &no_wait, nullptr, 0) > 0) {
        lost_ = true;
    }
}

void Connection::hang_up() {
    if (!lost_.exchange(true) && shutdown(socket_.fd(), SHUT_WR) == 0) {
        char ignored = 0;
        TEMP_FAILURE_RETRY(recv(socket_.fd(), &ignored, sizeof ignored, 0));
    }
}

void Connection::leave_to_parent() {
    lost_ = true;
    socket_ = hostif::Socket({});
    wake_ = {};
    doorbell_page_.leave_to_parent();
}

}  // namespace ronic::verbs
