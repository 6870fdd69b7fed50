#include "transport/requester.h"

#include "host/send_operations.h"
#include "transport/completer.h"
#include "transport/completions.h"
#include "transport/request_writer.h"

namespace ronic::transport {
namespace {

// In packets, within a long message.
constexpr uint32_t kAckInterval = 16;
constexpr uint32_t kAcksInAWindow = 8;

wire::Bth header_for(const QueuePair& qp, const host::SendWqe& wqe, wire::Operation operation) {
    const uint8_t opcode = wire::make_opcode(qp.service, operation);
    const wire::OpcodeInfo info = wire::kOpcodes[opcode];
    const bool completes_receive =
        info.has(wire::kLast) && info.has(wire::kSend | wire::kImmediate);
    return {
        .opcode = opcode,
        .solicited = (wqe.flags & IBV_SEND_SOLICITED) != 0 && completes_receive,
        .destination_qp = qp.type == IBV_QPT_UD ? wqe.remote_queue : qp.attributes.destination_qp};
}

// It has no packets yet.
SendQueue::Record record_of(const QueuePair& qp, const host::SendWork& work, wire::Psn psn) {
    const host::SendWqe& wqe = work.wqe();
    return {.wr_id = wqe.wr_id,
            .first_psn = psn,
            .length = static_cast<uint32_t>(work.length()),
            .opcode = wqe.opcode,
            .signalled = qp.signal_all || (wqe.flags & IBV_SEND_SIGNALED) != 0};
}

}  // namespace

void Requester::send(Turn& turn) {
    if (!qp_.can_send()) {
        return;
    }
    state_.blocked = false;
    begin_turn();
    bool goes_on = true;
    while (goes_on && state_.next_wqe != end() && turn.begin_run()) {
        goes_on = send_run(turn);
    }
    // Another turn would only find that out.
    state_.blocked |= state_.next_wqe != end() && window() != Obstacle::kNone;
    Completer(core_, qp_).after_sending();
}

void Requester::begin_turn() {
    const Connection& connection = qp_.connection;
    reliable_ = qp_.reliable();
    has_congestion_window_ = reliable_ && connection.controller;
    psn_limit_ = reliable_ ? state_.unacked_psn + core_.window_packets()
                           : std::numeric_limits<wire::Psn>::max();
    if (connection.delivery_sends) [[unlikely]] {
        psn_limit_ = std::min(psn_limit_, connection.delivery->send_limit(Endpoint(core_, qp_)));
    }
    // A peer that is only slow answers every repeat in full. So in real time a QP that has timed
    // out repeats one READ or atomic, and the rest once it has heard from the peer.
    const bool unanswered = core_.real_time && state_.timeouts != 0;
    read_limit_ = unanswered ? 1 : std::max<uint8_t>(qp_.attributes.max_reads, 1);
}

// Over as many WQEs as it has room for. Returns whether another run could follow.
[[gnu::flatten, gnu::noinline]] bool Requester::send_run(Turn& turn) {
    const RequestState before = state_;
    const bool has_one_wqe = state_.next_psn < state_.unreadable_before;
    const uint32_t end_of_run = has_one_wqe ? state_.next_wqe + 1 : end();
    bool goes_on = true;
    while (goes_on && state_.next_wqe != end_of_run && turn.open()) {
        goes_on = send_wqe(turn, end_of_run);
    }
    if (!turn.end_run()) [[unlikely]] {
        take_back_run(before, has_one_wqe);
        return true;
    }
    return goes_on;
}

// The WQEs that it has started keep their PSNs.
[[gnu::noinline]] void Requester::take_back_run(RequestState before, bool had_one_wqe) {
    before.assigned_psn = state_.assigned_psn;
    before.unreadable_before = std::max(state_.next_psn, state_.unreadable_before);
    state_ = before;
    if (had_one_wqe) {
        reject(queue_.record(state_.next_wqe), IBV_WC_LOC_PROT_ERR, kUnreachable);
    }
}

// Sends what the run has room for of the WQE at the cursor. False if that cannot go.
bool Requester::send_wqe(Turn& turn, uint32_t end) {
    host::SendWork work;
    Record& record = prepare(work);
    if (record.status != IBV_WC_SUCCESS ||
        obstacle_to(verb_of(record.opcode), work.wqe()) != Obstacle::kNone) [[unlikely]] {
        state_.blocked = true;
        return false;
    }
    const bool datagram = qp_.type == IBV_QPT_UD;
    if (datagram && datagram_is_paused(turn, host::datagram_address(work.wqe()).ah)) [[unlikely]] {
        return false;
    }
    const wire::Psn first_psn = state_.next_psn;
    if (is_local(record.opcode)) {
        do_locally(record, work.wqe());
    } else {
        send_packets(turn, record, work);
    }
    if (record.status != IBV_WC_SUCCESS) [[unlikely]] {
        state_.blocked = true;
        return false;
    }
    if (first_psn < state_.sent_psn) [[unlikely]] {
        count_resent(record, first_psn);
    }
    state_.sent_psn = std::max(state_.sent_psn, state_.next_psn);
    if (state_.next_psn != record.end_psn()) {
        return true;
    }
    ++state_.next_wqe;
    const bool may_have_likes = record.packets == 1 && work.sges().size() <= 1 && !datagram;
    if (may_have_likes && state_.next_wqe != end && state_.next_wqe == queue_.started()) {
        send_like_wqes(turn, work, end);
    }
    return true;
}

// New WQEs that are like one of a single packet, which has just gone, would pass the same checks
// and have the same headers up to the PSN. Any other is left at the cursor, as is one with a bad
// key.
[[gnu::flatten, gnu::noinline]] void Requester::send_like_wqes(Turn& turn,
                                                               const host::SendWork& first,
                                                               uint32_t end) {
    const Verb& verb = verb_of(first.wqe().opcode);
    const auto length = static_cast<uint32_t>(first.length());
    const uint32_t size = verb.awaits_response ? 0 : length;
    const bool has_key = size != 0 && !first.is_inline();
    const RequestWriter writer(core_, qp_);
    host::SendWork work;
    while (state_.next_wqe != end && turn.open() &&
           obstacle_to(verb, first.wqe()) == Obstacle::kNone &&
           work.load(queue_.ring(), state_.next_wqe) && work.is_like(first)) {
        Segment segment{.psn = state_.next_psn, .left = length, .asks_for_ack = reliable_};
        if (has_key) {
            const host::Sge& sge = work.sges().front();
            const memory::Access access{sge.lkey, sge.addr, sge.length};
            if (core_.keys.check(qp_.domain, access, segment.bytes) != memory::Denial::kNone) {
                break;
            }
        }
        Record& record = queue_.start();
        record = record_of(qp_, work, segment.psn);
        record.packets = 1;
        const wire::FrameWriter frame = turn.add_like_packet(size, awaiting_ack());
        pass_packet(verb, record, size);
        writer.write(frame, work, segment);
        state_.sent_psn = state_.next_psn;
        ++state_.next_wqe;
    }
    state_.assigned_psn = state_.next_psn;
}

void Requester::resend(Turn& turn, wire::Psn psn, uint32_t most_packets) {
    if (psn < state_.unacked_psn || psn >= state_.sent_psn || !turn.begin_run(1)) {
        return;
    }
    begin_turn();
    const RequestState cursor = state_;
    state_.next_wqe = queue_.holder_of(psn);
    state_.next_psn = psn;
    host::SendWork work;
    Record& record = prepare(work);
    if (record.status == IBV_WC_SUCCESS) {
        tally(qp_, core_.counters.retransmitted_packets);
        send_packets(turn, record, work, most_packets);
    }
    if (!turn.end_run()) {
        reject(record, IBV_WC_LOC_PROT_ERR, kUnreachable);
    }
    state_ = cursor;
}

// A READ's request is one packet, however many PSNs it takes.
[[gnu::noinline]] void Requester::count_resent(const Record& record, wire::Psn first_psn) {
    const uint64_t psns = std::min(state_.next_psn, state_.sent_psn) - first_psn;
    tally(qp_, core_.counters.retransmitted_packets,
          verb_of(record.opcode).awaits_response ? 1 : psns);
}

// A QP in SQD finishes what it has started, and starts nothing.
uint32_t Requester::end() const {
    return qp_.state() == IBV_QPS_SQD ? queue_.started() : queue_.producer();
}

sched::Backlog Requester::unsent() const {
    const uint32_t wqes = end() - state_.next_wqe;
    if (!qp_.can_send() || wqes == 0) {
        return {};
    }
    host::SendWork work;
    work.load(queue_.ring(), state_.next_wqe);
    const sched::Head whole = head_of(work);
    sched::Head rest = whole;
    if (state_.next_wqe != queue_.started()) {
        rest.bytes -= std::min(rest.bytes, cursor_offset(queue_.record(state_.next_wqe)));
    }
    return {sched::estimate_packets(1, rest, qp_.mtu()) +
                sched::estimate_packets(wqes - 1, whole, qp_.mtu()),
            rest};
}

// Loads the WQE at the cursor. One that was started before is read from the ring again, so it must
// still agree with its record.
Requester::Record& Requester::prepare(host::SendWork& work) {
    const bool well_formed = work.load(queue_.ring(), state_.next_wqe);
    if (state_.next_wqe == queue_.started()) {
        return start(work, well_formed);
    }
    Record& record = queue_.record(state_.next_wqe);
    if (record.status == IBV_WC_SUCCESS &&
        !(well_formed && work.length() == record.length && work.wqe().opcode == record.opcode)) {
        reject(record, IBV_WC_LOC_QP_OP_ERR, kRewritten);
    }
    return record;
}

Requester::Record& Requester::start(const host::SendWork& work, bool well_formed) {
    const host::SendWqe& wqe = work.wqe();
    Record& record = queue_.start();
    record = record_of(qp_, work, state_.assigned_psn);
    if (well_formed) {
        validate(record, work);
    } else {
        reject(record, IBV_WC_LOC_QP_OP_ERR, "the WQE is larger than its slot");
    }
    record.to_do_locally = is_local(wqe.opcode);
    if (record.status == IBV_WC_SUCCESS && !record.to_do_locally) {
        record.packets = is_atomic(wqe.opcode) ? 1 : packets_for(record.length, qp_.mtu());
        state_.assigned_psn = record.end_psn();
    }
    return record;
}

void Requester::validate(Record& record, const host::SendWork& work) {
    const Verb& verb = verb_of(record.opcode);
    if (!host::operations_of(qp_.type).has(record.opcode) ||
        (verb.awaits_response && work.is_inline())) {
        reject(record, IBV_WC_LOC_QP_OP_ERR, "this QP does not offer the operation");
    } else if (work.length() > host::kMaxMessageBytes) {
        reject(record, IBV_WC_LOC_LEN_ERR, "the message is longer than the port's max_msg_sz");
    } else if (qp_.type == IBV_QPT_UD && work.length() > qp_.mtu()) {
        reject(record, IBV_WC_LOC_LEN_ERR, "a datagram is longer than the port's MTU");
    } else if (verb.awaits_response && record.opcode != IBV_WR_RDMA_READ) {
        if (is_atomic(record.opcode) && work.length() < kAtomicSize) {
            reject(record, IBV_WC_LOC_LEN_ERR, "an atomic needs 8 bytes for its result");
        } else if (!is_atomic(record.opcode) && work.length() != 0) {
            reject(record, IBV_WC_LOC_LEN_ERR, "the operation has no local data");
        }
    }
}

// The WQEs ahead of it still complete first; the completer fails the QP when its turn comes.
[[gnu::noinline]] void Requester::reject(Record& record, ibv_wc_status status,
                                         std::string_view cause) {
    record.status = static_cast<uint8_t>(status);
    log_send_failure(core_, qp_, record, status, cause);
}

Obstacle Requester::obstacle() {
    if (state_.next_wqe == end()) {
        return Obstacle::kNoWork;
    }
    begin_turn();
    host::SendWork work;
    work.load(queue_.ring(), state_.next_wqe);
    const bool started = state_.next_wqe != queue_.started();
    if (started && queue_.record(state_.next_wqe).status != IBV_WC_SUCCESS) {
        return Obstacle::kBadWqe;
    }
    return obstacle_to(verb_of(work.wqe().opcode), work.wqe());
}

Obstacle Requester::obstacle_to(const Verb& verb, const host::SendWqe& wqe) const {
    if (state_.in_rnr_wait()) {
        return Obstacle::kRnrWait;
    }
    if ((wqe.flags & IBV_SEND_FENCE) != 0 && state_.reads_in_flight != 0) {
        return Obstacle::kFence;
    }
    if (verb.awaits_response && state_.reads_in_flight >= read_limit_) {
        return Obstacle::kReadLimit;
    }
    return window();
}

Obstacle Requester::window() const {
    if (has_congestion_window_ && qp_.connection.window_full()) {
        return Obstacle::kCongestionWindow;
    }
    if (state_.next_psn < psn_limit_) {
        return Obstacle::kNone;
    }
    const bool full = state_.next_psn - state_.unacked_psn >= core_.window_packets();
    return full ? Obstacle::kPacketWindow : Obstacle::kSendLimit;
}

uint32_t Requester::cursor_offset(const Record& record) const {
    return static_cast<uint32_t>(state_.next_psn - record.first_psn) * qp_.mtu();
}

// It is done once, however often the cursor passes it.
[[gnu::noinline]] void Requester::do_locally(Record& record, const host::SendWqe& wqe) {
    if (!std::exchange(record.to_do_locally, false)) {
        return;
    }
    if (record.opcode == IBV_WR_LOCAL_INV) {
        if (const char* refusal = core_.keys.invalidate(qp_.domain, wqe.immediate)) {
            reject(record, IBV_WC_MW_BIND_ERR, refusal);
        }
        return;
    }
    const host::WindowBinding wanted = host::window_binding(wqe);
    const memory::Binding binding{
        wanted.window_key,
        static_cast<uint8_t>(wanted.new_key),
        {wanted.region_key, wanted.address, wanted.length, wanted.access, qp_.ref.number}};
    if (const char* refusal = core_.keys.bind(qp_.domain, binding)) {
        reject(record, IBV_WC_MW_BIND_ERR, refusal);
    }
}

// Each datagram has the priority of its address handle, which the scheduler cannot see.
[[gnu::noinline]] bool Requester::datagram_is_paused(Turn& turn, uint32_t address_handle) const {
    const auto* handle = core_.directory.address_handle(address_handle, qp_.domain);
    if (handle == nullptr) {
        return false;
    }
    turn.set_datagram_priority(handle->priority);
    return (core_.paused & priority_bit(handle->priority)) != 0;
}

// Null if a datagram's address handle is not one of the QP's domain.
const wire::Route* Requester::route_for(const host::SendWqe& wqe) const {
    if (qp_.type != IBV_QPT_UD) {
        return &qp_.connection.route;
    }
    const auto* handle = core_.directory.address_handle(host::datagram_address(wqe).ah, qp_.domain);
    return handle != nullptr ? &handle->route : nullptr;
}

// At least one packet, once the keys of all that is left have been checked. A READ or an atomic is
// one packet, which stands for all the PSNs of its response that are still missing. As on
// hardware, its keys are checked only when that comes.
void Requester::send_packets(Turn& turn, Record& record, const host::SendWork& work,
                             uint32_t most_packets) {
    const host::SendWqe& wqe = work.wqe();
    const wire::Route* route = route_for(wqe);
    if (route == nullptr) {
        reject(record, IBV_WC_LOC_QP_OP_ERR, "the address handle is not one of the QP's domain");
        return;
    }
    const Verb& verb = verb_of(record.opcode);
    Segment segment{.offset = cursor_offset(record)};
    segment.left = record.length - segment.offset;
    if (verb.awaits_response) {
        segment.left = std::min<uint64_t>(segment.left, uint64_t{most_packets} * qp_.mtu());
    } else if (const Denied denied = SgeList(core_, qp_.domain, work.sges())
                                         .check(segment.offset, segment.left, segment.bytes)) {
        reject(record, IBV_WC_LOC_PROT_ERR, *denied);
        return;
    }
    core_.outbox.align_payloads_with(segment.bytes);
    const RequestWriter writer(core_, qp_);
    const wire::Psn first_psn = state_.next_psn;
    bool follows_middle = false;
    for (bool goes_on = true; goes_on;) {
        const uint32_t size = verb.awaits_response ? 0 : std::min(segment.left, qp_.mtu());
        const bool first = segment.offset == 0;
        const bool last = verb.awaits_response || size == segment.left;
        segment.psn = state_.next_psn;
        const wire::FrameWriter frame =
            follows_middle && !last
                ? turn.add_like_packet(size, awaiting_ack())
                : turn.add_packet(*route, header_for(qp_, wqe, verb.operation(first, last)), size,
                                  awaiting_ack());
        follows_middle = !first;
        pass_packet(verb, record, size);
        goes_on = !last && turn.open() && window() == Obstacle::kNone;
        segment.asks_for_ack = reliable_ && !goes_on && (last || !defers_ack(first_psn));
        writer.write(frame, work, segment);
        segment.offset += size;
        segment.left -= size;
        segment.bytes = segment.bytes.after(size);
    }
    state_.unasked_packets =
        segment.asks_for_ack ? 0 : state_.unasked_packets + (state_.next_psn - first_psn);
}

// For a turn that began at `first_psn` and ends within a message. On a paced link each turn is one
// packet, and an ACK for each would double the frames. But controllers, the other deliveries and a
// shared context go by ACKs, and a QP that is sending again needs to hear of its progress.
bool Requester::defers_ack(wire::Psn first_psn) const {
    const Connection& connection = qp_.connection;
    const uint32_t interval = std::min(kAckInterval, core_.window_packets() / kAcksInAWindow);
    return state_.unasked_packets + (state_.next_psn - first_psn) < interval &&
           !connection.controller && !connection.delivery_sends && !connection.membership &&
           first_psn >= state_.sent_psn && window() == Obstacle::kNone;
}

// Of the packet at the cursor.
wire::Psn Requester::awaiting_ack() const {
    return reliable_ ? state_.next_psn : Turn::kNoAck;
}

void Requester::pass_packet(const Verb& verb, const Record& record, uint32_t size) {
    if (verb.awaits_response) {
        state_.next_psn = record.end_psn();
        ++state_.reads_in_flight;
    } else {
        ++state_.next_psn;
        state_.bytes_in_flight += size;
    }
}

}  // namespace ronic::transport
