// Gives each request its path, follows what the peer reports of it, and sends the lost ones again.
// When nothing is heard it probes. The QP's own timeout stays behind all that, and goes back N.
#pragma once

#include "transport/selective/state.h"
#include "transport/turn.h"

namespace ronic::transport::selective {

class Sender {
public:
    Sender(Core& core, QueuePair& qp)
        : core_(core),
          qp_(qp),
          request_(qp.connection.request),
          shared_(*qp.connection.selective),
          state_(shared_.sender),
          scoreboard_(state_.scoreboard) {}

    void stamp(wire::FrameWriter& frame, wire::Psn psn);

    // After the collector has had the frame, whose PSN this is.
    void on_news(const wire::Frame& frame, wire::Psn psn, wire::Psn acknowledged_before);
    // The peer lacks the extension, so from now on the QP is a standard one.
    void stop_offering();

    void on_rewind();
    void on_timer();
    void send_repairs(Turn& turn);

private:
    wire::Psn acknowledged() const { return shared_.acknowledged(request_); }

    void read_report(const wire::Report& report, wire::Psn first_missing);
    void find_losses();
    void repair(Turn& turn, wire::Psn psn, Counter& counter);
    Instant probe_deadline() const;
    void set_timer();

    Core& core_;
    QueuePair& qp_;
    RequestState& request_;
    QpState& shared_;
    SenderState& state_;
    Scoreboard& scoreboard_;
};

}  // namespace ronic::transport::selective
