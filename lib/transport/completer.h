// Matches ACKs, NAKs and responses to a QP's requests, completes them in order, and goes back N
// when something was lost.
#pragma once

#include <string_view>

#include "transport/core.h"
#include "wire/frame.h"

namespace ronic::transport {

class Completer {
public:
    Completer(Core& core, QueuePair& qp)
        : core_(core), qp_(qp), queue_(qp.send_queue), state_(qp.connection.request) {}

    void on_response(const wire::Frame& frame);
    void on_timer();
    // Part of a READ's data turned out not to have reached memory.
    void on_lost_write();
    // Starts the timeout for what the requester sent, and completes what needs no answer: local
    // operations, unreliable sends, and WQEs that it rejected.
    void after_sending();

    // For selective retransmission, where a response that is overtaken is not taken to be lost.
    // It stops at a READ or atomic.
    void on_sends_acknowledged(wire::Psn end, const wire::Frame& news);
    // Passes response packets that are in place already.
    void on_placed(const wire::Frame& news, uint64_t packets = 1);

private:
    using Record = SendQueue::Record;

    Record& oldest() { return queue_.record(queue_.oldest()); }

    void note_progress(wire::Psn unacked_before, const wire::Frame& frame);
    void on_acknowledge(wire::Aeth aeth, wire::Psn psn);
    void on_nak(wire::NakCode code);
    std::string refused_access() const;
    void on_rnr_nak(uint8_t timer);
    void on_fetched(const wire::Frame& frame, wire::Psn psn);
    void place(wire::ConstBytes data, uint32_t offset, bool last);

    bool acknowledge_before(wire::Psn end);
    bool retire_unsignalled(wire::Psn end);
    void advance(wire::Psn to);
    void answered_before(wire::Psn end);
    void retire_finished();
    void fail(ibv_wc_status status, std::string_view cause);

    void on_gap(Counter& counter);
    void retry();
    void rewind();
    void restart_timeout();

    Core& core_;
    QueuePair& qp_;
    SendQueue& queue_;
    RequestState& state_;
};

}  // namespace ronic::transport
