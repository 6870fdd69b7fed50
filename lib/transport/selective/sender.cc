#include "transport/selective/sender.h"

#include "transport/congestion.h"
#include "transport/requester.h"

namespace ronic::transport::selective {

// Until the peer is known, only a repair leaves the first path: that one may have failed.
void Sender::stamp(wire::FrameWriter& frame, wire::Psn psn) {
    Paths& paths = scoreboard_.paths();
    const bool spreads = qp_.connection.tolerates_reordering() || state_.repairing;
    const uint8_t path = spreads ? paths.choose() : paths.first();
    frame.set_source_port(paths[path].port(frame.source_port()));
    if (psn < acknowledged()) {
        frame.set_selective(0, state_.repairing);
        return;
    }
    frame.set_selective(scoreboard_.on_sent(psn, path, acknowledged(), core_.now),
                        state_.repairing);
    if (psn == acknowledged() || state_.repairing) {
        state_.quiet_since = core_.now;
    }
    // The cursor may not have passed this packet yet.
    arm_timer(core_, qp_, probe_deadline());
}

void Sender::on_news(const wire::Frame& frame, wire::Psn psn, wire::Psn acknowledged_before) {
    for (wire::Psn each = acknowledged_before; each < acknowledged(); ++each) {
        scoreboard_.on_arrived(each, core_.now);
    }
    if (!frame.report().empty()) {
        read_report(wire::Report(frame.report()), psn + 1);
    }
    if (acknowledged() != acknowledged_before) {
        state_.quiet_since = core_.now;
        state_.probes = 0;
        state_.probe_due = false;
    }
    find_losses();
    set_timer();
}

void Sender::read_report(const wire::Report& report, wire::Psn first_missing) {
    report.for_each_early(
        [&](uint32_t distance) { scoreboard_.on_arrived(first_missing + distance, core_.now); });
    if (const wire::Echo echo = report.echo(); echo.attempt != 0) {
        scoreboard_.on_echo(wire::unwrap(echo.psn, first_missing), echo.attempt, core_.now);
    }
    const wire::Psn duplicate = wire::unwrap(report.duplicates().psn, first_missing);
    const uint32_t needless = std::min<uint32_t>(report.duplicates().count, state_.unexplained);
    if (needless != 0 && duplicate >= shared_.rewound_before) {
        state_.unexplained -= needless;
        tally(qp_, core_.counters.spurious_retransmissions, needless);
        scoreboard_.on_duplicate(duplicate, core_.now);
    }
}

// The controller hears of a round of losses once, as it does when a QP goes back N.
void Sender::find_losses() {
    const uint32_t lost = scoreboard_.find_losses(core_.now);
    tally(qp_, core_.counters.paths_avoided, scoreboard_.take_paths_avoided());
    if (lost == 0) {
        return;
    }
    core_.need_wakes.push_back(qp_);
    if (acknowledged() >= state_.round_end) {
        state_.round_end = request_.next_psn;
        shared_.timing.learnt().relax();
        if (qp_.connection.controller) {
            Congestion(core_, qp_).on_loss();
        }
    }
}

void Sender::stop_offering() {
    state_.offers = false;
    state_.probe_due = false;
    scoreboard_.forget_all();
    shared_.collector.early.clear();
    shared_.collector.gaps.clear();
    shared_.collector.gaps_due = false;
    shared_.nic->peers.remove(qp_.connection.peer);
    qp_.connection.peer_is_selective = false;
}

void Sender::on_rewind() {
    // An RNR NAK counts no retry, and is no path's fault.
    if (request_.retries != 0) {
        scoreboard_.avoid_busy_paths();
        tally(qp_, core_.counters.paths_avoided, scoreboard_.take_paths_avoided());
    }
    scoreboard_.forget_all();
    state_.probe_due = false;
    // Or a short timeout would always come before the next probe.
    state_.probes = 0;
    shared_.rewound_before = request_.sent_psn;
}

Instant Sender::probe_deadline() const {
    if (state_.probe_due) {
        return kNever;
    }
    return state_.quiet_since + Timing::backed_off(shared_.timing.patience(), state_.probes);
}

void Sender::set_timer() {
    const bool awaits_news = acknowledged() < request_.next_psn;
    arm_timer(core_, qp_,
              std::min(scoreboard_.deadline(), awaits_news ? probe_deadline() : kNever));
}

void Sender::on_timer() {
    find_losses();
    if (acknowledged() < request_.next_psn && probe_deadline() <= core_.now) {
        state_.probe_due = true;
        ++state_.probes;
        core_.need_wakes.push_back(qp_);
    }
    set_timer();
}

// A probe is the oldest packet, whatever has been reported of it. Its echo then speaks against all
// that went before it.
void Sender::send_repairs(Turn& turn) {
    if (state_.probe_due && turn.begin_run()) {
        state_.probe_due = false;
        state_.quiet_since = core_.now;
        scoreboard_.give_up(acknowledged(), core_.now);
        repair(turn, acknowledged(), core_.counters.loss_probes);
        set_timer();
    }
    while (scoreboard_.losses_waiting() != 0 && turn.begin_run()) {
        if (const std::optional<wire::Psn> psn = scoreboard_.take_loss()) {
            repair(turn, *psn, core_.counters.selective_retransmissions);
        }
    }
}

void Sender::repair(Turn& turn, wire::Psn psn, Counter& counter) {
    if (psn < acknowledged() || psn >= request_.next_psn) {
        return;
    }
    Requester(core_, qp_).resend(turn, psn);
    tally(qp_, counter);
    state_.unexplained = std::min(state_.unexplained + 1, wire::kSelectiveWindow);
}

}  // namespace ronic::transport::selective
