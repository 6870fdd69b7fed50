// One end's connected QP and registered memory, and the posting of planned operations to them.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "byte_checker/operation.h"
#include "byte_checker/options.h"
#include "byte_checker/planner.h"
#include "byte_checker/side_channel.h"
#include "common/verbs.h"

namespace programs {

class Connection {
public:
    // Registers `memory` except for its margins, and connects to the peer's Connection.
    Connection(const Device& device, Bytes memory, const Options& options, const Terms& terms,
               const SideChannel& side_channel);

    // `first` is the index of the chain's first operation. An operation's index is its wr_id.
    void post_chain(std::span<const Operation> chain, size_t first) const;
    void post_receive(const Operation& operation, size_t index) const;

    const Cq& send_cq() const { return send_cq_; }
    const Cq& receive_cq() const { return receive_cq_; }
    uint32_t qp_number() const { return qp_->qp_num; }
    // What a receive completion counts besides the message.
    uint32_t header_bytes() const { return ah_ ? kGrhBytes : 0; }
    uint64_t peer_address() const { return peer_memory_.address; }

private:
    struct RemoteMemory {
        uint64_t address;
        uint64_t rkey;
    };
    struct Request;

    void build(Request& request, const Operation& operation) const;
    void fill_list(std::span<ibv_sge> list, const Pieces& pieces) const;

    Bytes memory_;
    Mr mr_;
    Cq send_cq_;
    Cq receive_cq_;
    // These three are for UD. Every datagram's GRH goes to one place, apart from the memory.
    std::array<uint8_t, kGrhBytes> header_{};
    Mr header_mr_;
    Ah ah_;
    Qp qp_;
    QpAddress peer_{};
    RemoteMemory peer_memory_{};
};

}  // namespace programs
