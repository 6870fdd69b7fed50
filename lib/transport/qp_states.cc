#include "transport/qp_states.h"

#include <array>
#include <cerrno>

#include "transport/completions.h"

namespace ronic::transport {
namespace {

using hostif::QpAttributes;

struct Transition {
    ibv_qp_state from;
    ibv_qp_state to;
    uint32_t required;
    uint32_t optional;
};

constexpr uint32_t kInitAttributes = IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS;
constexpr uint32_t kLiveAttributes =
    IBV_QP_CUR_STATE | IBV_QP_ACCESS_FLAGS | IBV_QP_MIN_RNR_TIMER | IBV_QP_PATH_MIG_STATE;

// Besides these, any state may go to RESET, and any but RESET to ERR, with no attributes.
constexpr std::array kTransitions = {
    Transition{IBV_QPS_RESET, IBV_QPS_INIT, kInitAttributes, 0},
    Transition{IBV_QPS_INIT, IBV_QPS_INIT, 0, kInitAttributes},
    Transition{IBV_QPS_INIT, IBV_QPS_RTR,
               IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
                   IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER,
               IBV_QP_ACCESS_FLAGS | IBV_QP_PKEY_INDEX},
    Transition{IBV_QPS_RTR, IBV_QPS_RTS,
               IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_SQ_PSN |
                   IBV_QP_MAX_QP_RD_ATOMIC,
               kLiveAttributes},
    Transition{IBV_QPS_RTS, IBV_QPS_RTS, 0, kLiveAttributes},
};

Transition find_transition(ibv_qp_state from, uint8_t to) {
    if (to == IBV_QPS_RESET || (to == IBV_QPS_ERR && from != IBV_QPS_RESET)) {
        return {from, static_cast<ibv_qp_state>(to), 0, 0};
    }
    for (const Transition& transition : kTransitions) {
        if (transition.from == from && transition.to == to) {
            return transition;
        }
    }
    throw_error(EINVAL, "the QP cannot go from its state to that one");
}

// The QP's attributes with those in the mask replaced.
QpAttributes merged(QpAttributes attributes, const hostif::ModifyQp& change) {
    const auto take = [&](uint32_t bit, auto field) {
        if ((change.mask & bit) != 0) {
            attributes.*field = change.attributes.*field;
        }
    };
    take(IBV_QP_STATE, &QpAttributes::state);
    take(IBV_QP_PORT, &QpAttributes::port);
    take(IBV_QP_PKEY_INDEX, &QpAttributes::pkey_index);
    take(IBV_QP_ACCESS_FLAGS, &QpAttributes::access);
    take(IBV_QP_PATH_MTU, &QpAttributes::mtu);
    take(IBV_QP_AV, &QpAttributes::address);
    take(IBV_QP_DEST_QPN, &QpAttributes::destination_qp);
    take(IBV_QP_RQ_PSN, &QpAttributes::receive_psn);
    take(IBV_QP_SQ_PSN, &QpAttributes::send_psn);
    take(IBV_QP_MAX_QP_RD_ATOMIC, &QpAttributes::max_reads);
    take(IBV_QP_MAX_DEST_RD_ATOMIC, &QpAttributes::max_peer_reads);
    take(IBV_QP_MIN_RNR_TIMER, &QpAttributes::min_rnr_timer);
    take(IBV_QP_TIMEOUT, &QpAttributes::timeout);
    take(IBV_QP_RETRY_CNT, &QpAttributes::retry_count);
    take(IBV_QP_RNR_RETRY, &QpAttributes::rnr_retry);
    return attributes;
}

void check_values(const QpAttributes& next, uint32_t mask) {
    constexpr uint8_t kFiveBits = 31;
    constexpr uint8_t kThreeBits = 7;
    require((mask & IBV_QP_PORT) == 0 || next.port == hostif::kPortNumber, EINVAL, "no such port");
    require((mask & IBV_QP_PATH_MTU) == 0 || next.mtu != 0, EINVAL, "no such MTU");
    require(next.pkey_index == 0, EINVAL, "the only P_Key has index 0");
    require(next.destination_qp <= wire::kMask24, EINVAL, "a QP number has 24 bits");
    require(std::max(next.max_reads, next.max_peer_reads) <= hostif::kMaxReadsAndAtomics, EINVAL,
            "too many outstanding READs and atomics");
    require(next.min_rnr_timer <= kFiveBits && next.timeout <= kFiveBits, EINVAL,
            "a timer's code has five bits");
    require(next.retry_count <= kThreeBits && next.rnr_retry <= kThreeBits, EINVAL,
            "a retry count has three bits");
}

void reset(QueuePair& qp) {
    park(qp);
    ++qp.ref.generation;
    qp.attributes = {};
    qp.connection = {};
    qp.send_queue.discard();
    qp.receive_queue.discard();
    qp.receive_queue.want_doorbell(false);
    qp.receive.held = false;
}

void start_receiving(Core& core, QueuePair& qp, wire::Path path) {
    const QpAttributes& attributes = qp.attributes;
    Connection& connection = qp.connection;
    path.source_port =
        wire::flow_source_port(path.flow_label, qp.ref.number, attributes.destination_qp);
    connection.route = wire::Route(path);
    connection.peer = path.destination;
    connection.controller = cc::make_controller(core.config.congestion);
    connection.response.expected_psn = attributes.receive_psn & wire::kMask24;
    // Zero counts as one, here and for max_rd_atomic, as on ConnectX.
    connection.response.replies.resize(std::max<size_t>(attributes.max_peer_reads, 1));
}

void start_sending(Core& core, QueuePair& qp) {
    const wire::Psn psn = qp.attributes.send_psn & wire::kMask24;
    qp.connection.request = {.next_wqe = qp.send_queue.oldest(),
                             .next_psn = psn,
                             .unacked_psn = psn,
                             .sent_psn = psn,
                             .assigned_psn = psn};
    if (qp.send_queue.producer() != qp.send_queue.oldest()) {
        core.need_wakes.push_back(qp);
    }
}

}  // namespace

void modify_qp(Core& core, QueuePair& qp, const hostif::ModifyQp& change, wire::Path path) {
    const QpAttributes next = merged(qp.attributes, change);
    const Transition transition = find_transition(qp.state(), next.state);
    const uint32_t allowed = IBV_QP_STATE | transition.required | transition.optional;
    require((change.mask & transition.required) == transition.required, EINVAL,
            "an attribute that the transition needs is missing");
    require((change.mask & ~allowed) == 0, EINVAL,
            "an attribute does not belong to the transition");
    require((change.mask & IBV_QP_CUR_STATE) == 0 || change.attributes.current_state == qp.state(),
            EINVAL, "the QP is not in the state that was assumed");
    check_values(next, change.mask);

    qp.attributes = next;
    if (transition.to == IBV_QPS_RESET) {
        reset(qp);
    } else if (transition.to == IBV_QPS_ERR) {
        enter_error(core, qp);
    } else if (transition.to == IBV_QPS_RTR) {
        start_receiving(core, qp, path);
    } else if (transition.from == IBV_QPS_RTR) {
        start_sending(core, qp);
    }
}

QpAttributes query_qp(const QueuePair& qp) {
    QpAttributes attributes = qp.attributes;
    attributes.current_state = attributes.state;
    attributes.receive_psn = wire::on_wire(qp.connection.response.expected_psn);
    attributes.send_psn = wire::on_wire(qp.connection.request.assigned_psn);
    return attributes;
}

void park(QueuePair& qp) {
    qp.cancel();
    List<QueuePair, OwesAck>::remove(qp);
    List<QueuePair, NeedsWake>::remove(qp);
    List<QueuePair, LostCompletion>::remove(qp);
}

}  // namespace ronic::transport
