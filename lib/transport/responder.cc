#include "transport/responder.h"

#include <fmt/core.h>

#include "transport/completions.h"
#include "transport/sge_list.h"
#include "transport/verbs.h"

namespace ronic::transport {

using wire::NakCode;

void Responder::on_request(const wire::Frame& frame) {
    if (state_.closing) {
        core_.counters.drop_qp_state.add();
        return;
    }
    if (!std::exchange(state_.established, true) && qp_.state() == IBV_QPS_RTR) {
        qp_.events.raise(IBV_EVENT_COMM_EST);
    }
    const wire::Psn psn = wire::unwrap(frame.psn(), state_.expected_psn);
    if (psn == state_.expected_psn) {
        execute(frame);
    } else if (psn < state_.expected_psn) {
        on_duplicate(frame, psn);
    } else {
        core_.counters.out_of_sequence.add();
        if (!state_.nak_sent) {
            replier_.nak(wire::nak_syndrome(NakCode::kSequence));
        }
    }
}

void Responder::execute(const wire::Frame& frame) {
    const wire::OpcodeInfo& info = frame.info();
    replier_.cancel_nak();
    if (!check_sequence(frame) || !check_size(frame)) {
        return;
    }
    if (info.has(wire::kRead)) {
        accept_read(frame);
        return;
    }
    if (info.has(wire::kAtomic)) {
        accept_atomic(frame);
        return;
    }
    if (!(info.has(wire::kSend) ? place_send(frame) : place_write(frame))) {
        return;
    }
    state_.message = info.traits & (wire::kSend | wire::kWrite);
    state_.received += static_cast<uint32_t>(frame.payload().size());
    if (info.has(wire::kLast) && !finish_message(frame)) {
        return;
    }
    ++state_.expected_psn;
    // A message's end is always acknowledged, whether or not the requester remembered to ask.
    if (frame.ack_request() || info.has(wire::kLast)) {
        replier_.ack();
    }
}

bool Responder::check_sequence(const wire::Frame& frame) {
    const wire::OpcodeInfo& info = frame.info();
    if (!info.known() || info.has(wire::kInvalidate)) {
        return refuse(NakCode::kInvalidRequest,
                      fmt::format("opcode {:#x} is not supported", frame.opcode()));
    }
    if (info.has(wire::kFirst) ? state_.message != 0 : !info.has(state_.message)) {
        return refuse(NakCode::kInvalidRequest,
                      fmt::format("opcode {:#x} is out of sequence", frame.opcode()));
    }
    return true;
}

bool Responder::check_size(const wire::Frame& frame) {
    const size_t size = frame.payload().size();
    const size_t most = frame.info().has(wire::kPayload) ? qp_.mtu() : 0;
    // Only a message's one packet may be empty.
    const size_t least = frame.info().has(wire::kFirst) ? 0 : 1;
    if (frame.info().has(wire::kLast) ? size >= least && size <= most : size == most) {
        return true;
    }
    return refuse_violation(fmt::format(
        "the peer sent a packet of {} bytes, but the path MTU here is {}", size, qp_.mtu()));
}

// An empty access names no memory, so its key and address are not looked at.
bool Responder::check_access(const memory::Access& access, memory::Target& target) {
    if ((qp_.attributes.access & access.rights) == 0) {
        return refuse(NakCode::kInvalidRequest, "the QP's access flags do not allow the request");
    }
    if (access.length > hostif::kMaxMessageBytes) {
        return refuse_violation("the request is longer than max_msg_sz");
    }
    if (access.length == 0) {
        return true;
    }
    const Denied denied{core_.keys.check(qp_.domain, access, target), access};
    return !denied || refuse(NakCode::kRemoteAccess, denied.describe());
}

bool Responder::take_receive() {
    if (!qp_.receive_queue.take(qp_.receive)) {
        core_.counters.out_of_buffer.add();
        ++qp_.counters.rnr_naks_sent;
        replier_.nak(wire::rnr_syndrome(qp_.attributes.min_rnr_timer));
        return false;
    }
    return qp_.receive.well_formed ||
           refuse_receive(IBV_WC_LOC_QP_OP_ERR, NakCode::kRemoteOperation,
                          "the receive WQE is larger than its slot");
}

bool Responder::place_send(const wire::Frame& frame) {
    if (frame.info().has(wire::kFirst) && !take_receive()) {
        return false;
    }
    const uint64_t end = state_.received + frame.payload().size();
    if (end > std::min<uint64_t>(qp_.receive.capacity, hostif::kMaxMessageBytes)) {
        return refuse_receive(IBV_WC_LOC_LEN_ERR, NakCode::kInvalidRequest,
                              fmt::format("a SEND of at least {} bytes met a receive of {}", end,
                                          qp_.receive.capacity));
    }
    const Denied denied =
        SgeList(core_, qp_.domain, qp_.receive.sges)
            .scatter(state_.received, frame.payload(), frame.info().has(wire::kLast));
    return !denied ||
           refuse_receive(IBV_WC_LOC_PROT_ERR, NakCode::kRemoteOperation, denied.describe());
}

bool Responder::place_write(const wire::Frame& frame) {
    const wire::OpcodeInfo& info = frame.info();
    if (info.has(wire::kFirst)) {
        state_.destination = frame.reth();
    }
    const wire::Reth& whole = state_.destination;
    const wire::ConstBytes data = frame.payload();
    const uint32_t left = whole.length - state_.received;
    if (info.has(wire::kLast) ? data.size() != left : data.size() >= left) {
        return refuse_violation(
            fmt::format("a WRITE's packets do not add up to its {} bytes", whole.length));
    }
    // All that is left is checked each time, so a WRITE that will not fit changes nothing.
    memory::Target target;
    if (!check_access({whole.rkey, whole.address + state_.received, left, IBV_ACCESS_REMOTE_WRITE},
                      target)) {
        return false;
    }
    if (info.has(wire::kImmediate) && !take_receive()) {
        return false;
    }
    if (info.has(wire::kLast)) {
        core_.counters.rx_write_requests.add();
        core_.dma.write_last(target, data);
    } else {
        core_.dma.write(target, data);
    }
    return true;
}

bool Responder::finish_message(const wire::Frame& frame) {
    if (!core_.dma.flush()) {
        on_lost_write();
        return false;
    }
    if (qp_.receive.held) {
        const bool send = frame.info().has(wire::kSend);
        hostif::Completion completion{
            .byte_length = state_.received,
            .source_qp = qp_.attributes.destination_qp,
            .opcode = static_cast<uint8_t>(send ? IBV_WC_RECV : IBV_WC_RECV_RDMA_WITH_IMM)};
        if (frame.info().has(wire::kImmediate)) {
            completion.immediate = htobe32(frame.immediate());
            completion.flags = IBV_WC_WITH_IMM;
        }
        complete_receive(core_, qp_, completion, frame.solicited());
    }
    state_.message = 0;
    state_.received = 0;
    ++state_.msn;
    return true;
}

void Responder::on_lost_write() {
    if (qp_.failed() || state_.closing) {
        return;
    }
    if (qp_.receive.held) {
        refuse_receive(IBV_WC_LOC_PROT_ERR, NakCode::kRemoteOperation, kUnreachable);
    } else {
        refuse(NakCode::kRemoteOperation, kUnreachable);
    }
}

void Responder::accept_read(const wire::Frame& frame) {
    const wire::Reth source = frame.reth();
    memory::Target target;
    if (check_reply_room() &&
        check_access({source.rkey, source.address, source.length, IBV_ACCESS_REMOTE_READ},
                     target)) {
        core_.counters.rx_read_requests.add();
        replier_.add({.packets = packets_for(source.length, qp_.mtu()), .source = source});
    }
}

void Responder::accept_atomic(const wire::Frame& frame) {
    const wire::AtomicEth request = frame.atomic_eth();
    if (request.address % kAtomicSize != 0) {
        refuse_violation(
            fmt::format("an atomic's address, {:#x}, is not aligned", request.address));
        return;
    }
    memory::Target word;
    if (!check_reply_room() ||
        !check_access({request.rkey, request.address, kAtomicSize, IBV_ACCESS_REMOTE_ATOMIC},
                      word)) {
        return;
    }
    const bool swap = wire::operation_of(frame.opcode()) == wire::Operation::kCompareSwap;
    const auto result = core_.dma.atomic(word, {swap, request.compare, request.swap_or_add});
    if (!result) {
        on_lost_write();
        return;
    }
    core_.counters.rx_atomic_requests.add();
    replier_.add({.packets = 1, .atomic = true, .atomic_result = *result});
}

bool Responder::check_reply_room() {
    return replier_.has_room() ||
           refuse_violation(fmt::format("the peer has more READs and atomics outstanding than "
                                        "max_dest_rd_atomic, {}",
                                        qp_.attributes.max_peer_reads));
}

// Nothing is carried out twice, and the message in progress is left alone.
void Responder::on_duplicate(const wire::Frame& frame, wire::Psn psn) {
    core_.counters.duplicate_request.add();
    if (frame.info().has(wire::kRead)) {
        replier_.repeat_read(psn, frame.reth());
    } else if (frame.info().has(wire::kAtomic)) {
        replier_.repeat_atomic(psn);
    } else if (!state_.owed_ack) {
        replier_.ack();
    }
}

// A receive that is under way reports the failure. Without one, an event does.
bool Responder::refuse(NakCode code, std::string_view cause) {
    if (qp_.receive.held) {
        return refuse_receive(IBV_WC_REM_INV_REQ_ERR, code, cause);
    }
    replier_.close(code, state_.expected_psn, cause);
    return false;
}

// A bad length or alignment, or one READ too many, is an invalid request to the peer but an access
// violation to the program here.
bool Responder::refuse_violation(std::string_view cause) {
    if (qp_.receive.held) {
        return refuse(NakCode::kInvalidRequest, cause);
    }
    log_failure(core_, qp_, cause);
    qp_.events.raise(IBV_EVENT_QP_ACCESS_ERR);
    replier_.close_quietly(NakCode::kInvalidRequest, state_.expected_psn);
    return false;
}

bool Responder::refuse_receive(ibv_wc_status status, NakCode code, std::string_view cause) {
    log_failure(core_, qp_, fmt::format("receive, wr_id {:#x}: {}", qp_.receive.wr_id, cause));
    complete_receive(core_, qp_, {.status = static_cast<uint8_t>(status), .opcode = IBV_WC_RECV},
                     false);
    replier_.close_quietly(code, state_.expected_psn);
    return false;
}

}  // namespace ronic::transport
