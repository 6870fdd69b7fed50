// Checks and carries out the requests that arrive for a QP. Replier sends what it owes for them.
#pragma once

#include <string_view>

#include "transport/replier.h"
#include "wire/frame.h"

namespace ronic::transport {

class Responder {
public:
    Responder(Core& core, QueuePair& qp)
        : core_(core), qp_(qp), state_(qp.connection.response), replier_(core, qp) {}

    void on_request(const wire::Frame& frame);
    // Part of the message in progress turned out not to have reached memory.
    void on_lost_write();

private:
    // Each step returns whether the packet may go on; if not, it has arranged the NAK.
    void execute(const wire::Frame& frame);
    bool check_sequence(const wire::Frame& frame);
    bool check_size(const wire::Frame& frame);
    bool check_access(const memory::Access& access, memory::Target& target);
    bool take_receive();
    bool place_send(const wire::Frame& frame);
    bool place_write(const wire::Frame& frame);
    bool finish_message(const wire::Frame& frame);
    void accept_read(const wire::Frame& frame);
    void accept_atomic(const wire::Frame& frame);
    bool check_reply_room();

    void on_duplicate(const wire::Frame& frame, wire::Psn psn);
    bool refuse(wire::NakCode code, std::string_view cause);
    bool refuse_violation(std::string_view cause);
    bool refuse_receive(ibv_wc_status status, wire::NakCode code, std::string_view cause);

    Core& core_;
    QueuePair& qp_;
    ResponseState& state_;
    Replier replier_;
};

}  // namespace ronic::transport
