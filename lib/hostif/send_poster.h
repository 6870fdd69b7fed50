// Turns send work requests into WQEs. It takes no lock and does not know the QP's state.
#pragma once

#include <span>

#include "hostif/ring_writer.h"

namespace ronic::hostif {

class SendPoster {
public:
    SendPoster(const WorkRing& ring, const Doorbell& doorbell, uint32_t qp_number)
        : writer_(ring, doorbell, qp_number) {}

    // As ibv_post_send: returns an errno value, and what precedes `*bad` is posted.
    int post(ibv_send_wr* list, ibv_send_wr** bad);

    // The steps of post(), for the ibv_wr_* calls. begin() gives null when the ring is full; the
    // setters return an errno value.
    SendWqe* begin(uint64_t wr_id, ibv_wr_opcode opcode, unsigned flags);
    int set_sges(SendWqe& wqe, std::span<const Sge> sges) const;
    int append_inline(SendWqe& wqe, const void* data, size_t size) const;
    void commit() { writer_.publish(); }
    void abort() { writer_.unstage_all(); }

private:
    int stage(const ibv_send_wr& request);
    int fill(SendWqe& wqe, const ibv_send_wr& request) const;

    RingWriter writer_;
};

}  // namespace ronic::hostif
