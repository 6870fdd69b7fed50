#include "transport/completer.h"

#include <fmt/core.h>

#include "host/send_operations.h"
#include "transport/completions.h"
#include "transport/congestion.h"
#include "transport/endpoint.h"
#include "transport/retry_schedule.h"
#include "transport/sge_list.h"
#include "transport/verbs.h"

namespace ronic::transport {
namespace {

constexpr uint8_t kRetryForEver = 7;

}  // namespace

void Completer::on_responses(FrameRun& run) {
    const wire::Frame& first = run.frame();
    const wire::Psn unacked_before = state_.unacked_psn;
    const wire::Psn psn = wire::unwrap(first.psn(), unacked_before);
    const bool brings_data = first.info().has(wire::kRead | wire::kAtomic);
    // The peer is still answering earlier requests, and ours waits behind them. To ask again would
    // only lengthen that queue.
    if (brings_data && psn != unacked_before && core_.real_time && state_.timeout_at != kNever)
        [[unlikely]] {
        restart_timeout();
    }
    const bool reserved = !brings_data && first.aeth().kind() == wire::AckKind::kReserved;
    if (psn >= state_.sent_psn || reserved || !qp_.can_send()) {
        tally(qp_, core_.counters.drop_stale_response);
        return;
    }
    if (state_.in_rnr_wait() && psn < unacked_before && !brings_data && core_.real_time &&
        first.aeth().syndrome == wire::kOneCreditSyndrome) [[unlikely]] {
        // The peer has a receive now. This retry is not one of those that rnr_retry allows.
        state_.rnr_retries -= state_.rnr_retries != 0 ? 1 : 0;
        end_rnr_wait();
        return;
    }
    Endpoint endpoint(core_, qp_);
    qp_.connection.delivery->on_responses(endpoint, run, psn);
    note_progress(unacked_before, run.frame());
}

[[gnu::noinline]] void Completer::on_control(const wire::Frame& frame) {
    const wire::Psn unacked_before = state_.unacked_psn;
    Endpoint endpoint(core_, qp_);
    if (!qp_.connection.delivery->on_control(endpoint, frame)) {
        tally(qp_, core_.counters.drop_wrong_service);
    }
    note_progress(unacked_before, frame);
}

// The controller hears of an ACK with a report in any case, since its note may echo marks.
void Completer::note_progress(wire::Psn unacked_before, const wire::Frame& frame) {
    queue_.publish();
    if (qp_.failed()) {
        return;
    }
    const bool progressed = state_.unacked_psn != unacked_before;
    if (progressed) {
        restart_timeout();
    }
    if (qp_.connection.controller && (progressed || !frame.report().empty())) {
        Congestion(core_, qp_).on_progress(frame);
    }
    if (progressed && state_.blocked && !qp_.connection.window_full()) {
        state_.blocked = false;
        core_.need_wakes.push_back(qp_);
    }
}

void Completer::complete(FrameRun& run) {
    const auto awaits_answer = [&] {
        return state_.unacked_psn < state_.sent_psn && !qp_.failed();
    };
    if (!awaits_answer() || run.frame().psn() != wire::on_wire(state_.unacked_psn)) {
        return;
    }
    if (!run.frame().info().has(wire::kRead | wire::kAtomic)) {
        const wire::Aeth aeth = run.frame().aeth();
        if (aeth.kind() == wire::AckKind::kRnrNak) {
            on_rnr_nak(aeth.detail());
        } else if (aeth.kind() == wire::AckKind::kNak) {
            on_nak(static_cast<wire::NakCode>(aeth.detail()));
        }
        return;
    }
    do {
        core_.dma.set_tag(state_.unacked_psn);
        if (const Failed failed = place_response(run.frame(), state_.unacked_psn)) {
            fail(failed->status, failed->cause);
            return;
        }
        advance(state_.unacked_psn + 1);
    } while (awaits_answer() && run.advance_to(state_.unacked_psn));
}

// All before it is in place and the READ's last packet waits, so no program can tell.
bool Completer::place_early(const wire::Frame& frame, wire::Psn psn) {
    if (psn <= state_.unacked_psn || psn >= state_.sent_psn || psn + 1 >= oldest().end_psn() ||
        !frame.info().has(wire::kRead)) {
        return false;
    }
    const bool placed = !place_response(frame, psn);
    return core_.dma.flush() && placed;
}

[[gnu::noinline]] void Completer::on_nak(wire::NakCode code) {
    switch (code) {
        case wire::NakCode::kSequence:
            on_gap(core_.counters.packet_seq_err);
            return;
        case wire::NakCode::kInvalidRequest:
            tally(qp_, core_.counters.req_remote_invalid_request);
            fail(IBV_WC_REM_INV_REQ_ERR, "the peer found the request invalid");
            return;
        case wire::NakCode::kRemoteAccess:
            tally(qp_, core_.counters.req_remote_access_errors);
            fail(IBV_WC_REM_ACCESS_ERR, refused_access());
            return;
        case wire::NakCode::kRemoteOperation:
            fail(IBV_WC_REM_OP_ERR, "the peer could not carry the request out");
            return;
    }
    fail(IBV_WC_BAD_RESP_ERR, "the peer sent a reserved NAK code");
}

std::string Completer::refused_access() const {
    host::SendWork work;
    work.load(queue_.ring(), queue_.oldest());
    return fmt::format("the peer refused access to {:#x} with rkey {:#x}",
                       work.wqe().remote_address, work.wqe().rkey);
}

[[gnu::noinline]] void Completer::on_rnr_nak(uint8_t timer) {
    if (state_.in_rnr_wait()) {
        return;
    }
    tally(qp_, core_.counters.rnr_nak_retry_err);
    const uint8_t limit = qp_.attributes.rnr_retry;
    if (limit != kRetryForEver && state_.rnr_retries++ >= limit) {
        tally(qp_, core_.counters.req_rnr_retries_exceeded);
        fail(IBV_WC_RNR_RETRY_EXC_ERR,
             fmt::format("the peer had no receive posted, with rnr_retry {}", limit));
        return;
    }
    // The peer has answered, so the timeouts before this one say nothing about its being gone.
    state_.retries = 0;
    state_.timeouts = 0;
    state_.recovering = false;
    rewind(false);
    state_.rnr_wait_until = core_.now + wire::rnr_delay(timer);
    arm_timer(core_, qp_, state_.rnr_wait_until);
}

[[gnu::noinline]] Completer::Failed Completer::failure(ibv_wc_status status,
                                                       std::string_view cause) {
    return Failed(Failure{status, std::string(cause)});
}

// For a packet that answers the oldest WQE.
Completer::Failed Completer::place_response(const wire::Frame& frame, wire::Psn psn) {
    const Record& record = oldest();
    const bool atomic = frame.info().has(wire::kAtomic);
    // A FLUSH or an atomic WRITE is answered as a READ of nothing is.
    if (atomic != is_atomic(record.opcode) || !verb_of(record.opcode).awaits_response) {
        return failure(IBV_WC_BAD_RESP_ERR, "the response is for another kind of request");
    }
    if (atomic) [[unlikely]] {
        const uint64_t result = frame.atomic_result();
        Failed failed = place(std::as_bytes(std::span(&result, 1)), 0, true);
        core_.dma.finish();  // `result` does not outlive this call, as a frame does.
        return failed;
    }
    // FIRST may come at any packet, since a retried READ starts a new response.
    const uint32_t offset = static_cast<uint32_t>(psn - record.first_psn) * qp_.mtu();
    const uint32_t size = std::min(record.length - offset, qp_.mtu());
    const bool last = psn + 1 == record.end_psn();
    if (frame.payload().size() != size || frame.info().has(wire::kLast) != last) [[unlikely]] {
        return failure(
            IBV_WC_BAD_RESP_ERR,
            fmt::format("a response packet has {} bytes where {} were due; the path MTU here is {}",
                        frame.payload().size(), size, qp_.mtu()));
    }
    return place(frame.payload(), offset, last);
}

Completer::Failed Completer::place(wire::ConstBytes data, uint32_t offset, bool last) {
    host::SendWork work;
    if (!work.load(queue_.ring(), queue_.oldest()) || work.length() != oldest().length) {
        return failure(IBV_WC_LOC_QP_OP_ERR, kRewritten);
    }
    if (const Denied denied = SgeList(core_, qp_.domain, work.sges()).scatter(offset, data, last)) {
        return failure(IBV_WC_LOC_PROT_ERR, *denied);
    }
    return {};
}

[[gnu::noinline]] void Completer::on_lost_write() {
    fail(IBV_WC_LOC_PROT_ERR, kUnreachable);
}

bool Completer::complete_before(wire::Psn end) {
    while (state_.unacked_psn < end && !qp_.failed()) {
        if (state_.unacked_psn == state_.sent_psn || verb_of(oldest().opcode).awaits_response) {
            return false;
        }
        if (!retire_unsignalled(end)) {
            advance(std::min({end, oldest().end_psn(), state_.sent_psn}));
        }
    }
    return !qp_.failed();
}

// SENDs and WRITEs that ask for no completion, and are acknowledged whole, go back to the program
// together. Returns whether there were any.
bool Completer::retire_unsignalled(wire::Psn end) {
    const uint32_t first = queue_.oldest();
    uint32_t index = first;
    wire::Psn psn = state_.unacked_psn;
    uint64_t bytes = 0;
    for (; index != state_.next_wqe; ++index) {
        const Record& record = queue_.record(index);
        if (record.signalled || record.first_psn != psn || record.end_psn() > end ||
            record.status != IBV_WC_SUCCESS || !host::kOperationsWithPayload.has(record.opcode)) {
            break;
        }
        psn = record.end_psn();
        bytes += record.length;
    }
    if (index == first) {
        return false;
    }
    qp_.counters.delivered_bytes += bytes;
    state_.bytes_in_flight -= std::min(bytes, state_.bytes_in_flight);
    queue_.retire(index - first);
    if (qp_.reports_progress) {
        core_.made_progress.push_back(qp_);
    }
    answered_before(psn);
    return true;
}

// Moves unacked_psn on, within the oldest WQE.
void Completer::advance(wire::Psn to) {
    const Record& record = oldest();
    const auto bytes_before = [&](wire::Psn psn) {
        return std::min<uint64_t>(record.length, (psn - record.first_psn) * qp_.mtu());
    };
    const uint64_t bytes = bytes_before(to) - bytes_before(state_.unacked_psn);
    qp_.counters.delivered_bytes += bytes;
    if (!verb_of(record.opcode).awaits_response) {
        state_.bytes_in_flight -= std::min(bytes, state_.bytes_in_flight);
    }
    answered_before(to);
}

void Completer::answered_before(wire::Psn end) {
    state_.unacked_psn = end;
    // After going back, the answers to the first attempt may overtake the cursor.
    state_.next_psn = std::max(state_.next_psn, end);
    state_.retries = 0;
    state_.timeouts = 0;
    state_.rnr_retries = 0;
    state_.recovering = false;
    retire_finished();
}

void Completer::retire_finished() {
    while (queue_.in_progress()) {
        const Record& record = oldest();
        if (record.status != IBV_WC_SUCCESS) {
            complete_send(core_, qp_, static_cast<ibv_wc_status>(record.status));
            enter_error(core_, qp_);
            return;
        }
        if (record.end_psn() > state_.unacked_psn || record.to_do_locally) {
            return;
        }
        if (state_.next_wqe == queue_.oldest()) {
            ++state_.next_wqe;
        } else if (verb_of(record.opcode).awaits_response) {
            --state_.reads_in_flight;
        }
        complete_send(core_, qp_, IBV_WC_SUCCESS);
    }
    note_if_drained(qp_);
}

[[gnu::noinline]] void Completer::fail(ibv_wc_status status, std::string_view cause) {
    log_send_failure(core_, qp_, oldest(), status, cause);
    complete_send(core_, qp_, status);
    enter_error(core_, qp_);
}

void Completer::after_sending() {
    retire_finished();
    if (!qp_.reliable()) {
        complete_before(state_.next_psn);
    }
    queue_.publish();
    if (state_.timeout_at == kNever && !qp_.failed()) {
        restart_timeout();
    }
}

void Completer::on_gap(Counter& counter) {
    if (state_.unacked_psn < state_.sent_psn && !qp_.failed() && !state_.recovering &&
        !state_.in_rnr_wait()) {
        tally(qp_, counter);
        state_.recovering = true;
        retry();
    }
}

[[gnu::noinline]] void Completer::retry() {
    if (RetrySchedule(qp_.attributes, core_).exhausted(state_.retries++, state_.timeouts)) {
        tally(qp_, core_.counters.req_transport_retries_exceeded);
        fail(IBV_WC_RETRY_EXC_ERR,
             fmt::format("no answer to PSN {:#x}, with timeout {} and retry_cnt {}",
                         wire::on_wire(state_.unacked_psn), qp_.attributes.timeout,
                         qp_.attributes.retry_count));
        return;
    }
    if (qp_.connection.controller) {
        Congestion(core_, qp_).on_loss();
    }
    rewind(true);
    state_.blocked = false;
    core_.need_wakes.push_back(qp_);
}

void Completer::rewind(bool after_loss) {
    state_.next_wqe = queue_.oldest();
    state_.next_psn = state_.unacked_psn;
    state_.bytes_in_flight = 0;
    state_.reads_in_flight = 0;
    state_.unasked_packets = 0;
    state_.timeout_at = kNever;
    if (qp_.connection.delivery_sends) {
        Endpoint endpoint(core_, qp_);
        qp_.connection.delivery->on_rewind(endpoint, after_loss);
    }
}

// The timeout runs only while an answer is due: waiting for a turn is not the peer's fault. A QP
// that is blocked, as by a window that has shrunk, cannot go on to ask for one.
void Completer::restart_timeout() {
    const wire::Psn asked_before = state_.next_psn - (state_.blocked ? 0 : state_.unasked_packets);
    if (asked_before <= state_.unacked_psn || qp_.attributes.timeout == 0) {
        state_.timeout_at = kNever;
        return;
    }
    state_.timeout_at =
        core_.now + RetrySchedule(qp_.attributes, core_).wait_after(state_.timeouts);
    arm_timer(core_, qp_, state_.timeout_at);
}

void Completer::end_rnr_wait() {
    state_.rnr_wait_until = kNever;
    state_.blocked = false;
    core_.need_wakes.push_back(qp_);
}

void Completer::on_timer() {
    if (state_.rnr_wait_until <= core_.now) {
        end_rnr_wait();
    } else if (state_.timeout_at <= core_.now) {
        tally(qp_, core_.counters.local_ack_timeout_err);
        ++state_.timeouts;
        state_.recovering = false;
        retry();
    }
    arm_timer(core_, qp_, std::min(state_.rnr_wait_until, state_.timeout_at));
}

}  // namespace ronic::transport
