// One connection to the daemon: a program's context on a NIC, an rdma_cm channel, or shell
// commands.
#pragma once

#include <memory>

#include "control/cm/channel.h"
#include "control/services.h"
#include "hostif/socket.h"

namespace ronic::control {

class Session {
public:
    // Throws std::system_error if the client cannot be served.
    Session(const hostif::Socket& socket, const Services& services, Client client = {});
    Session(const Session&) = delete;
    Session& operator=(const Session&) = delete;
    ~Session();

    // Answers requests until the peer closes the connection or its process ends.
    void run();

private:
    struct Device;

    bool wait_for_request() const;
    void answer(hostif::Message& request);
    void log_once(const nic::QuotaExceeded& refusal);
    ShellReply run_shell(const hostif::Message& request) const;
    Nanos pause(Nanos duration) const;
    hostif::Message dispatch(hostif::Message& request);
    hostif::Message open_context(hostif::Message& request);
    hostif::Message create_channel();
    CmChannel& cm_channel();

    const hostif::Socket& socket_;
    const Services& services_;
    Client client_;
    nic::Charge descriptors_;
    bool logged_quota_ = false;
    std::optional<CmChannel> cm_channel_;
    Descriptor process_;  // A pidfd, since a child may keep the socket open after the program ends.
    std::unique_ptr<Device> device_;
};

}  // namespace ronic::control
