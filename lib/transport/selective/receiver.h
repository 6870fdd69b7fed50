// Stands before the responder, which so gets every request in order, and reports what came early.
//
// Only the middle of the WRITE in progress is placed at once. All before it has been carried out
// and its last packet waits, so no order that a program can rely on changes. The rest is held.
#pragma once

#include "transport/responder.h"
#include "transport/selective/state.h"

namespace ronic::transport::selective {

class Receiver {
public:
    Receiver(Core& core, QueuePair& qp)
        : core_(core),
          qp_(qp),
          response_(qp.connection.response),
          state_(qp.connection.selective->receiver) {}

    void on_request(const wire::Frame& frame);

    wire::FrameWriter build_ack(const wire::Bth& bth, uint8_t syndrome, const cc::Trailer& trailer);
    void send_excerpts(Turn& turn);

private:
    void note_arrival(const wire::Frame& frame);
    void on_late(const wire::Frame& frame, wire::Psn psn);
    void queue_excerpt(const wire::Frame& frame, wire::Psn psn);
    void on_early(const wire::Frame& frame, wire::Psn psn);
    void note_duplicate(const wire::Frame& frame);
    bool place(const wire::Frame& frame, wire::Psn psn);
    void catch_up();
    void acknowledge();
    wire::ReportWriter take_report();

    Core& core_;
    QueuePair& qp_;
    ResponseState& response_;
    ReceiverState& state_;
};

}  // namespace ronic::transport::selective
