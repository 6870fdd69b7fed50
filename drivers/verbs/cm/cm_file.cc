#include "drivers/verbs/cm/cm_file.h"

#include <fcntl.h>
#include <semaphore.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "drivers/verbs/control_section.h"
#include "drivers/verbs/daemon_path.h"
#include "drivers/verbs/open_files.h"
#include "hostif/cm_commands.h"
#include "hostif/socket.h"

namespace ronic::verbs {
namespace {

template <typename T>
T read_as(std::span<const std::byte> bytes) {
    require(bytes.size() >= sizeof(T), EINVAL, "the command is too short");
    T value;
    std::memcpy(&value, bytes.data(), sizeof value);
    return value;
}

// Where the program wants a command's response.
uint64_t response_address(uint32_t command, std::span<const std::byte> request) {
    return command == RDMA_USER_CM_CMD_CREATE_ID ? read_as<rdma_ucm_create_id>(request).response
                                                 : read_as<uint64_t>(request);
}

hostif::SetCmOption with_value(const rdma_ucm_set_option& request) {
    hostif::SetCmOption option{request.id, request.level, request.optname, request.optlen};
    const auto* value = reinterpret_cast<const uint8_t*>(request.optval);
    require(value != nullptr, EFAULT, "the option has no value");
    if (option.size == sizeof(uint8_t)) {
        option.value = *value;
    } else if (option.size == sizeof option.value) {
        std::memcpy(&option.value, value, sizeof option.value);
    }
    return option;
}

ssize_t peek(int fd, int flags) {
    char ignored = 0;
    return recv(fd, &ignored, sizeof ignored, MSG_PEEK | flags);
}

class CmFile final : public File {
public:
    CmFile(hostif::Socket socket, int events) : socket_(std::move(socket)), events_(events) {}

    // Waits for the daemon, so that the ports are free when close() returns.
    ~CmFile() override {
        if (shutdown(socket_.fd(), SHUT_WR) == 0) {
            TEMP_FAILURE_RETRY(peek(socket_.fd(), 0));
        }
    }

    void write(std::span<const std::byte> bytes) override {
        require(socket_.fd() >= 0, EACCES, "the channel belongs to the parent process");
        const auto header = read_as<rdma_ucm_cmd_hdr>(bytes);
        const std::span<const std::byte> rest = bytes.subspan(sizeof header);
        require(header.in <= rest.size() && header.cmd <= UINT8_MAX, EINVAL, "a malformed command");
        const std::span<const std::byte> request = rest.first(header.in);
        const std::string response = forward(header.cmd, request).body;
        if (!response.empty()) {
            std::memcpy(reinterpret_cast<void*>(response_address(header.cmd, request)),
                        response.data(), std::min<size_t>(response.size(), header.out));
        }
    }

    void leave_to_parent() override { socket_ = hostif::Socket({}); }

private:
    hostif::Message forward(uint32_t command, std::span<const std::byte> request) const {
        const hostif::Command code = hostif::cm_command(command);
        const std::string_view body(reinterpret_cast<const char*>(request.data()), request.size());
        if (command == RDMA_USER_CM_CMD_SET_OPTION) {
            return socket_.exchange(
                code, hostif::encode(with_value(read_as<rdma_ucm_set_option>(request))));
        }
        if (command == RDMA_USER_CM_CMD_MIGRATE_ID) {
            const std::array from = {static_cast<int>(read_as<rdma_ucm_migrate_id>(request).fd)};
            return socket_.exchange(code, body, from);
        }
        // Some programs poll for events in a loop, which need not trouble the daemon.
        require(command != RDMA_USER_CM_CMD_GET_EVENT || peek(events_, MSG_DONTWAIT) >= 0, EAGAIN,
                "no event");
        return socket_.exchange(code, body);
    }

    hostif::Socket socket_;
    int events_;  // The program's descriptor.
};

// Tells one channel from a later one with the same number. Zero if `fd` is no channel.
ino_t channel_behind(int fd) {
    struct stat status{};
    const bool found = library.marks.is_ours(fd) &&
                       library.libc.fstatat(fd, "", &status, AT_EMPTY_PATH) == 0 &&
                       S_ISSOCK(status.st_mode);
    return found ? status.st_ino : 0;
}

// The kernel leaves a thread waiting when another closes its channel, and programs such as rping
// take a failure for fatal. Like recv(), sem_wait() honours SA_RESTART and cancellation.
int wait_for_signal() {
    sem_t never;
    sem_init(&never, 0, 0);
    sem_wait(&never);
    return EINTR;
}

}  // namespace

int open_cm_device() {
    hostif::Socket socket = hostif::Socket::connect(daemon_socket_path());
    hostif::Message reply =
        socket.exchange(hostif::OpenCmChannel::kCommand, hostif::encode(hostif::OpenCmChannel{}));
    require(reply.descriptors.size() == 1, EPROTO, "the daemon's reply lacks its descriptor");
    auto file = std::make_unique<CmFile>(std::move(socket), reply.descriptors[0].get());
    return open_files().add(std::move(reply.descriptors[0]), std::move(file));
}

// Nothing here has a destructor, since a cancellation unwinds it with the program's own runtime.
int write_when_ready(int fd, std::span<const std::byte> command) {
    const ino_t channel = channel_behind(fd);
    int error = EAGAIN;
    while (channel != 0 && error == EAGAIN) {
        if (peek(fd, 0) < 0 && (errno == EAGAIN || errno == EINTR)) {
            return errno;
        }
        error = run_control([&] {
            require(channel_behind(fd) == channel, EBADF, "the channel has been closed");
            open_files().at(fd).write(command);
        });
    }
    return error == EBADF ? wait_for_signal() : error;
}

}  // namespace ronic::verbs
