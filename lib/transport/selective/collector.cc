#include "transport/selective/collector.h"

#include "transport/completer.h"
#include "transport/requester.h"

namespace ronic::transport::selective {
namespace {

bool brings_data(const wire::Frame& frame) {
    return frame.info().has(wire::kRead | wire::kAtomic);
}

bool is_plain_ack(const wire::Frame& frame) {
    return !brings_data(frame) && frame.aeth().kind() == wire::AckKind::kAck;
}

}  // namespace

void Collector::on_response(const wire::Frame& frame, wire::Psn psn) {
    Completer completer(core_, qp_);
    completer.on_sends_acknowledged(is_plain_ack(frame) ? psn + 1 : psn, frame);
    if (qp_.failed()) {
        return;
    }
    const wire::Psn distance = psn - request_.unacked_psn;
    if (distance < 0) {
        on_duplicate(frame, psn);
    } else if (distance >= wire::kSelectiveWindow || (distance == 0 && !is_plain_ack(frame))) {
        // No window holds a response back, so it can run too far ahead. Then the QP goes back N.
        completer.on_response(frame);
    } else {
        on_early(frame, psn);
    }
    catch_up(frame);
}

void Collector::on_early(const wire::Frame& frame, wire::Psn psn) {
    const bool kept = !is_plain_ack(frame) && keep(frame, psn);
    // A NAK answers only what comes before its PSN.
    const wire::Psn end = brings_data(frame) || is_plain_ack(frame) ? psn + 1 : psn;
    expect_before(kept ? psn : end);
    state_.answered = std::max(state_.answered, end);
}

bool Collector::keep(const wire::Frame& frame, wire::Psn psn) {
    if (state_.early.contains(psn)) {
        on_duplicate(frame, psn);
    } else if (place(frame, psn)) {
        state_.early.note_placed(psn);
        tally(qp_, core_.counters.out_of_order_placed);
    } else if (state_.early.hold(psn, frame)) {
        tally(qp_, core_.counters.out_of_order_held);
    } else {
        tally(qp_, core_.counters.out_of_order_dropped);
        return false;
    }
    return true;
}

// A packet that fails a check is held instead, and fails its READ when its turn comes.
bool Collector::place(const wire::Frame& frame, wire::Psn psn) {
    SendQueue& queue = qp_.send_queue;
    const SendQueue::Record& record = queue.record(queue.oldest());
    if (record.opcode != IBV_WR_RDMA_READ || psn + 1 >= record.end_psn() ||
        !frame.info().has(wire::kRead) || frame.info().has(wire::kLast) ||
        frame.payload().size() != qp_.mtu()) {
        return false;
    }
    hostif::SendWork work;
    if (!work.load(queue.ring(), queue.oldest()) || work.length() != record.length) {
        return false;
    }
    const uint64_t offset = (psn - record.first_psn) * qp_.mtu();
    return !SgeList(core_, qp_.domain, work.sges()).scatter(offset, frame.payload(), false);
}

// How late the first copy was is not known, so the window doubles, once for each needless round.
void Collector::on_duplicate(const wire::Frame& frame, wire::Psn psn) {
    if (is_plain_ack(frame)) {
        return;
    }
    tally(qp_, core_.counters.drop_stale_response);
    if (!brings_data(frame) || state_.unexplained == 0 ||
        psn < qp_.connection.selective->rewound_before) {
        return;
    }
    --state_.unexplained;
    tally(qp_, core_.counters.spurious_retransmissions);
    if (core_.now - state_.widened_at > timing_.repair_time()) {
        timing_.learnt().saw(2 * timing_.window());
        state_.widened_at = core_.now;
    }
}

// Responses leave in order and before any later ACK, so all before `end` are on their way or lost.
void Collector::expect_before(wire::Psn end) {
    const wire::Psn first = std::max(state_.answered, request_.unacked_psn);
    if (first < end) {
        state_.gaps.add({first, end, core_.now + timing_.window()}, request_.unacked_psn);
        state_.answered = end;
        set_timer();
    }
}

void Collector::catch_up(const wire::Frame& news) {
    if (state_.early.empty() && state_.answered <= request_.unacked_psn) {
        return;
    }
    Completer completer(core_, qp_);
    completer.on_sends_acknowledged(state_.answered, news);
    while (!qp_.failed() && state_.early.contains(request_.unacked_psn)) {
        if (const wire::Frame* held = state_.early.take(request_.unacked_psn)) {
            completer.on_response(*held);
        } else {
            completer.on_placed(news);
        }
        completer.on_sends_acknowledged(state_.answered, news);
    }
    state_.early.discard_before(request_.unacked_psn);
    // The copies may be used again from here on.
    if (!core_.dma.flush() && !qp_.failed()) {
        completer.on_lost_write();
    }
}

// Moves the gap's start to the first response that is missing. False if none is.
bool Collector::narrow(Gap& gap) const {
    SendQueue& queue = qp_.send_queue;
    gap.first = std::max(gap.first, request_.unacked_psn);
    while (gap.first < gap.end) {
        const SendQueue::Record& record = queue.record(queue.holder_of(gap.first));
        if (!verb_of(record.opcode).awaits_response) {
            gap.first = record.end_psn();
        } else if (state_.early.contains(gap.first)) {
            ++gap.first;
        } else {
            return true;
        }
    }
    return false;
}

void Collector::on_timer() {
    while (!state_.gaps_due && state_.gaps.deadline() <= core_.now) {
        Gap gap = state_.gaps.take();
        if (narrow(gap)) {
            state_.gaps.add(gap, request_.unacked_psn);
            state_.gaps_due = true;
            core_.need_wakes.push_back(qp_);
        }
    }
    set_timer();
}

void Collector::ask_again(Turn& turn) {
    while (state_.gaps.deadline() <= core_.now && turn.begin_run()) {
        Gap gap = state_.gaps.take();
        if (narrow(gap)) {
            ask_for_start_of(turn, gap);
        }
    }
    state_.gaps_due = state_.gaps.deadline() <= core_.now;
    set_timer();
}

// One request asks for a run of missing packets of one WQE.
void Collector::ask_for_start_of(Turn& turn, Gap gap) {
    SendQueue& queue = qp_.send_queue;
    const wire::Psn limit = std::min(gap.end, queue.record(queue.holder_of(gap.first)).end_psn());
    wire::Psn end = gap.first + 1;
    while (end < limit && !state_.early.contains(end)) {
        ++end;
    }
    const auto packets = static_cast<uint32_t>(end - gap.first);
    Requester(core_, qp_).resend(turn, gap.first, packets * qp_.mtu());
    tally(qp_, core_.counters.selective_retransmissions, packets);
    state_.unexplained = std::min(state_.unexplained + packets, wire::kSelectiveWindow);
    if (gap.first == request_.unacked_psn) {
        timing_.learnt().relax();
    }

    const Instant again = core_.now + Timing::backed_off(timing_.repair_time(), gap.times_asked);
    state_.gaps.add({gap.first, end, again, gap.times_asked + 1}, request_.unacked_psn);
    if (end != gap.end) {
        gap.first = end;
        state_.gaps.add(gap, request_.unacked_psn);
    }
}

void Collector::set_timer() {
    if (!state_.gaps_due) {
        arm_timer(core_, qp_, state_.gaps.deadline());
    }
}

}  // namespace ronic::transport::selective
