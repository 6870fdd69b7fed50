// Holds the frames that arrive while the NIC's pipeline is full, and asks the link to pause before
// it overflows.
#pragma once

#include "base/fifo.h"
#include "dataplane/packet.h"
#include "nic/config.h"
#include "wire/pause.h"

namespace ronic::nic {

class ReceiveBuffer {
public:
    ReceiveBuffer(const Config& config, dataplane::PacketPool& pool);
    ReceiveBuffer(const ReceiveBuffer&) = delete;
    ReceiveBuffer& operator=(const ReceiveBuffer&) = delete;
    ~ReceiveBuffer();

    bool empty() const { return frames_.empty(); }

    // False if the frame's priority has used up its room.
    bool push(const dataplane::Packet& packet);
    dataplane::Packet pop();

    wire::PauseRequests& requests() { return requests_; }
    const wire::PauseRequests& requests() const { return requests_; }

private:
    struct Held {
        dataplane::Packet packet;
        uint8_t priority = 0;
    };

    Fifo<Held> frames_;
    wire::PauseRequests requests_;
    PfcConfig config_;
    dataplane::PacketPool& pool_;
    wire::DscpTable by_dscp_;
    std::array<uint64_t, kPriorities> bytes_{};
};

}  // namespace ronic::nic
