// One connection to the daemon: a program's context on a NIC, an rdma_cm channel, or shell
// commands.
#pragma once

#include <memory>

#include "control/cm/channel.h"
#include "control/server.h"
#include "hostif/socket.h"

namespace ronic::control {

class Session {
public:
    Session(const hostif::Socket& socket, const Services& services);
    Session(const Session&) = delete;
    Session& operator=(const Session&) = delete;
    ~Session();

    // Answers requests until the peer closes the connection or its process ends.
    void run();

private:
    struct Device;

    bool wait_for_request() const;
    void answer(hostif::Message& request);
    ShellReply run_shell(const hostif::Message& request) const;
    Nanos pause(Nanos duration) const;
    hostif::Message dispatch(hostif::Message& request);
    hostif::Message open_context(hostif::Message& request);
    hostif::Message create_channel();

    const hostif::Socket& socket_;
    const Services& services_;
    std::optional<CmChannel> cm_channel_;
    pid_t pid_ = 0;
    uid_t uid_ = 0;
    Descriptor process_;  // A pidfd, since a child may keep the socket open after the program ends.
    std::unique_ptr<Device> device_;
};

}  // namespace ronic::control
