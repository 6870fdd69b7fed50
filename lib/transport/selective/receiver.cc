#include "transport/selective/receiver.h"

namespace ronic::transport::selective {
namespace {

// One that finds no room is asked for again.
constexpr size_t kMostExcerpts = 128;

// Responses that change their path overtake each other, so they are slow to do so.
constexpr uint8_t kProbesOfFailedPath = 3;

bool asks_for_response(const wire::Frame& frame) {
    return frame.info().has(wire::kRead | wire::kAtomic);
}

}  // namespace

void Receiver::on_request(const wire::Frame& frame) {
    note_arrival(frame);
    const wire::Psn psn = wire::unwrap(frame.psn(), response_.expected_psn);
    if (psn == response_.expected_psn || response_.closing || !state_.asked) {
        Responder(core_, qp_).on_request(frame);
        catch_up();
    } else if (psn < response_.expected_psn) {
        on_late(frame, psn);
    } else {
        on_early(frame, psn);
    }
    // Every burst is answered, since that is how the requester times each path.
    const bool has_news = !state_.early.empty() || state_.echo.attempt != 0;
    if (state_.asked && (has_news || !asks_for_response(frame))) {
        acknowledge();
    }
}

void Receiver::note_arrival(const wire::Frame& frame) {
    state_.asked = frame.selective();
    if (!state_.asked) {
        return;
    }
    if (qp_.connection.selective->sender.offers) {
        recognise_peer(qp_.connection);
    }
    state_.ack_port = frame.source_port();
    if (frame.attempt() != 0) {
        state_.echo = {frame.attempt(), frame.psn()};
    }
}

void Receiver::on_late(const wire::Frame& frame, wire::Psn psn) {
    if (!asks_for_response(frame)) {
        note_duplicate(frame);
        return;
    }
    const bool wants_excerpt = frame.repair() && frame.info().has(wire::kRead);
    if (!wants_excerpt || frame.attempt() >= kProbesOfFailedPath) {
        state_.response_port = frame.source_port();
    }
    if (wants_excerpt) {
        queue_excerpt(frame, psn);
    } else {
        Responder(core_, qp_).on_request(frame);
    }
}

// A request for a gap has no attempt's number, and gets all that it names. Any other comes of
// silence, which a long queue causes too. So it gets one packet, the latest, behind the others on
// their path; if they are lost, that shows the gap.
void Receiver::queue_excerpt(const wire::Frame& frame, wire::Psn psn) {
    tally(qp_, core_.counters.duplicate_request);
    std::optional<Reply> reply = Replier(core_, qp_).excerpt(psn, frame.reth());
    if (!reply || state_.excerpts.size() == kMostExcerpts) {
        return;
    }
    if (frame.attempt() == 0) {
        state_.excerpts.push({*reply, frame.source_port()});
    } else {
        reply->run_sent = reply->run_packets - 1;
        state_.excerpts.push({*reply, state_.response_port});
    }
    core_.need_wakes.push_back(qp_);
}

void Receiver::on_early(const wire::Frame& frame, wire::Psn psn) {
    const bool in_window = psn - response_.expected_psn < wire::kSelectiveWindow;
    if (state_.early.contains(psn)) {
        note_duplicate(frame);
    } else if (in_window && place(frame, psn)) {
        state_.early.note_placed(psn);
        tally(qp_, core_.counters.out_of_order_placed);
    } else if (in_window && state_.early.hold(psn, frame)) {
        tally(qp_, core_.counters.out_of_order_held);
    } else {
        tally(qp_, core_.counters.out_of_order_dropped);
    }
}

void Receiver::note_duplicate(const wire::Frame& frame) {
    tally(qp_, core_.counters.duplicate_request);
    state_.duplicates.psn = frame.psn();
    state_.duplicates.count += state_.duplicates.count != UINT8_MAX ? 1 : 0;
}

// A packet that fails a check is held instead, and refused when its turn comes.
bool Receiver::place(const wire::Frame& frame, wire::Psn psn) {
    if (response_.message != wire::kWrite ||
        wire::operation_of(frame.opcode()) != wire::Operation::kWriteMiddle) {
        return false;
    }
    const wire::Reth& whole = response_.destination;
    const uint64_t offset = response_.received + ((psn - response_.expected_psn) * qp_.mtu());
    if (offset + qp_.mtu() >= whole.length) {
        return false;
    }
    MessageReceiver checks(core_, qp_);
    const memory::Access rest{whole.rkey, whole.address + offset, whole.length - offset,
                              IBV_ACCESS_REMOTE_WRITE};
    memory::Target target;
    if (checks.check_packet(frame) || checks.check_access(rest, target)) {
        return false;
    }
    core_.dma.write(target, frame.payload());
    return true;
}

// A held request that finds no receive is dropped like any other. The requester sends it again
// although it was reported, after the RNR NAK or as a probe.
void Receiver::catch_up() {
    if (state_.early.empty()) {
        return;
    }
    Responder responder(core_, qp_);
    while (!response_.closing && state_.early.contains(response_.expected_psn)) {
        if (const wire::Frame* held = state_.early.take(response_.expected_psn)) {
            responder.on_request(*held);
        } else {
            response_.received += qp_.mtu();
            ++response_.expected_psn;
        }
    }
    state_.early.discard_before(response_.expected_psn);
    // The copies may be used again from here on.
    if (!core_.dma.flush()) {
        responder.on_lost_write();
    }
}

void Receiver::acknowledge() {
    const bool owes_nak = response_.owed_ack && response_.owed_ack->syndrome != wire::kAckSyndrome;
    if (!owes_nak && !response_.closing) {
        Replier(core_, qp_).ack_before(response_.expected_psn);
    }
}

wire::ReportWriter Receiver::take_report() {
    wire::ReportWriter report(std::exchange(state_.duplicates, {}), std::exchange(state_.echo, {}));
    if (state_.early.empty()) {
        return report;
    }
    for (wire::Psn psn = response_.expected_psn; psn < state_.early.end(); ++psn) {
        if (state_.early.contains(psn)) {
            report.add_early(static_cast<uint32_t>(psn - response_.expected_psn));
        }
    }
    return report;
}

// It goes back by the latest request's port, so that no one failed path loses every ACK.
wire::FrameWriter Receiver::build_ack(const wire::Bth& bth, uint8_t syndrome,
                                      const cc::Trailer& trailer) {
    const wire::Route& route = qp_.connection.route;
    if (!state_.asked) {
        return core_.outbox.build(route, bth, 0, trailer);
    }
    const bool reports =
        syndrome == wire::kAckSyndrome && bth.psn == wire::on_wire(response_.expected_psn - 1);
    const wire::ReportWriter report = reports ? take_report() : wire::ReportWriter({}, {});
    wire::FrameWriter frame = core_.outbox.build(route, bth, report.bytes().size(), trailer, true);
    std::ranges::copy(report.bytes(), frame.payload().begin());
    frame.set_selective();
    frame.set_source_port(state_.ack_port);
    return frame;
}

void Receiver::send_excerpts(Turn& turn) {
    while (!state_.excerpts.empty() && turn.begin_run()) {
        Excerpt& excerpt = state_.excerpts.front();
        const std::optional<uint16_t> usual = std::exchange(state_.response_port, excerpt.port);
        Replier(core_, qp_).send_read(turn, excerpt.reply);
        state_.response_port = usual;
        if (!excerpt.reply.pending()) {
            state_.excerpts.pop();
        }
    }
}

}  // namespace ronic::transport::selective
