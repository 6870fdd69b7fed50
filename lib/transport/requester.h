// Turns a QP's WQEs into request packets, for the first time or again.
#pragma once

#include "transport/turn.h"
#include "transport/verbs.h"

namespace ronic::transport {

// What keeps the WQE at the cursor from going, if the QP had a turn.
enum class Obstacle : uint8_t {
    kNone,
    kNoWork,
    kBadWqe,
    kRnrWait,
    kFence,
    kReadLimit,
    kCongestionWindow,
    kPacketWindow,
    kSendLimit,
};

class Requester {
public:
    Requester(Core& core, QueuePair& qp)
        : core_(core), qp_(qp), queue_(qp.send_queue), state_(qp.connection.request) {}

    // Sends until the turn ends, the queue is empty or the QP must wait for its peer.
    void send(Turn& turn);

    // As delivery::Turn::resend(). The cursor stays where it is.
    void resend(Turn& turn, wire::Psn psn, uint32_t most_packets);

    // What is posted beyond the cursor, and the same unless the QP must wait for its peer.
    sched::Backlog unsent() const;
    sched::Backlog backlog() const { return state_.blocked ? sched::Backlog{} : unsent(); }
    Obstacle obstacle();

private:
    using Record = SendQueue::Record;

    void begin_turn();
    bool send_run(Turn& turn);
    void take_back_run(RequestState before, bool had_one_wqe);
    bool send_wqe(Turn& turn, uint32_t end);
    void send_like_wqes(Turn& turn, const host::SendWork& first, uint32_t end);
    void send_packets(Turn& turn, Record& record, const host::SendWork& work,
                      uint32_t most_packets = UINT32_MAX);
    bool defers_ack(wire::Psn first_psn) const;
    void pass_packet(const Verb& verb, const Record& record, uint32_t size);
    wire::Psn awaiting_ack() const;
    void count_resent(const Record& record, wire::Psn first_psn);
    void do_locally(Record& record, const host::SendWqe& wqe);

    uint32_t end() const;
    uint32_t cursor_offset(const Record& record) const;
    Record& prepare(host::SendWork& work);
    Record& start(const host::SendWork& work, bool well_formed);
    void validate(Record& record, const host::SendWork& work);
    void reject(Record& record, ibv_wc_status status, std::string_view cause);

    Obstacle obstacle_to(const Verb& verb, const host::SendWqe& wqe) const;
    Obstacle window() const;
    bool datagram_is_paused(Turn& turn, uint32_t address_handle) const;
    const wire::Route* route_for(const host::SendWqe& wqe) const;

    Core& core_;
    QueuePair& qp_;
    SendQueue& queue_;
    RequestState& state_;

    // These stay the same for a turn.
    wire::Psn psn_limit_ = 0;  // By the packet window and the delivery.
    uint8_t read_limit_ = 0;
    bool reliable_ = false;
    bool has_congestion_window_ = false;
};

}  // namespace ronic::transport
