// Picks out the frames of one of a NIC's own QPs.
#pragma once

#include "wire/frame.h"

namespace ronic::wire {

// Only a datagram names the QP that sent it. A connected QP's frames are known by where they go.
struct QpFilter {
    uint32_t qp = 0;  // Zero stands for every QP.
    IpAddress peer;
    uint32_t peer_qp = 0;  // Zero until it is connected.

    bool takes_all() const { return qp == 0; }

    bool sends(const Frame& frame) const {
        if (takes_all()) {
            return true;
        }
        if (service_of(frame.opcode()) == Service::kUd) {
            return frame.info().known() && frame.deth().source_qp == qp;
        }
        return frame.destination_qp() == peer_qp && frame.destination() == peer;
    }

    bool receives(const Frame& frame) const { return takes_all() || frame.destination_qp() == qp; }
};

}  // namespace ronic::wire
