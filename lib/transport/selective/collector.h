// Stands before the completer, which so gets every response in order, and asks again for just the
// parts that are missing.
//
// Only the middle of the oldest READ is placed at once, for the receiver's reasons.
#pragma once

#include "transport/selective/state.h"
#include "transport/turn.h"

namespace ronic::transport::selective {

class Collector {
public:
    Collector(Core& core, QueuePair& qp)
        : core_(core),
          qp_(qp),
          request_(qp.connection.request),
          timing_(qp.connection.selective->timing),
          state_(qp.connection.selective->collector) {}

    // `psn` is the frame's, and has been sent.
    void on_response(const wire::Frame& frame, wire::Psn psn);

    void on_timer();
    void ask_again(Turn& turn);

private:
    void on_early(const wire::Frame& frame, wire::Psn psn);
    bool keep(const wire::Frame& frame, wire::Psn psn);
    bool place(const wire::Frame& frame, wire::Psn psn);
    void on_duplicate(const wire::Frame& frame, wire::Psn psn);
    void expect_before(wire::Psn end);
    void catch_up(const wire::Frame& news);

    bool narrow(Gap& gap) const;
    void ask_for_start_of(Turn& turn, Gap gap);
    void set_timer();

    Core& core_;
    QueuePair& qp_;
    RequestState& request_;
    Timing& timing_;
    CollectorState& state_;
};

}  // namespace ronic::transport::selective
