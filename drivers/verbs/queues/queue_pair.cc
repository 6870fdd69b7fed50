#include "drivers/verbs/queues/queue_pair.h"

#include <mutex>

#include "drivers/verbs/control_section.h"
#include "drivers/verbs/library.h"

namespace ronic::verbs {
namespace {

using hostif::WorkRingShape;

template <typename Queue, typename Request>
int post(Queue& queue, int refusal, Request* list, Request** bad) {
    if (refusal != 0) [[unlikely]] {
        *bad = list;
        return refusal;
    }
    const std::lock_guard lock(queue.lock);
    return queue.poster.post(list, bad);
}

int post_send(ibv_qp* qp, ibv_send_wr* list, ibv_send_wr** bad) {
    QueuePair& pair = library.queue_pairs[qp->handle];
    return post(pair.sends(), pair.send_refusal(), list, bad);
}

int post_receive(ibv_qp* qp, ibv_recv_wr* list, ibv_recv_wr** bad) {
    QueuePair& pair = library.queue_pairs[qp->handle];
    return post(pair.receives(), pair.receive_refusal(), list, bad);
}

}  // namespace

QueuePair::QueuePair(const Connection& connection, RingAllocator& rings,
                     const hostif::CreateQp& request)
    : connection_(connection),
      signals_all_(request.signal_all != 0),
      send_shape_(WorkRingShape::for_sends(request.capacity.send_depth, request.capacity.send_sges,
                                           request.capacity.inline_bytes)),
      receive_shape_(WorkRingShape::for_receives(request.capacity.receive_depth,
                                                 request.capacity.receive_sges)),
      send_ring_(rings, send_shape_.bytes()),
      receive_ring_(rings, receive_shape_.bytes()),
      entry_(library.queue_pairs, *this),
      created_(create(request)),
      sends_{.poster{{send_ring_.memory(), send_shape_}, connection.doorbell(), number()}},
      receives_{
          .poster{{receive_ring_.memory(), receive_shape_}, connection.doorbell(), number()}} {}

hostif::CreateQp::Reply QueuePair::create(hostif::CreateQp request) const {
    request.send_ring = send_ring_.place();
    request.receive_ring = receive_ring_.place();
    return connection_.call(request);
}

hostif::QpCapacity QueuePair::capacity() const {
    return {.send_depth = send_shape_.depth,
            .receive_depth = receive_shape_.depth,
            .send_sges = send_shape_.max_sges,
            .receive_sges = receive_shape_.max_sges,
            .inline_bytes = send_shape_.max_inline};
}

void QueuePair::modify(uint32_t mask, const hostif::QpAttributes& attributes) {
    connection_.call(hostif::ModifyQp{daemon_handle(), mask, attributes});
    if ((mask & IBV_QP_STATE) != 0) {
        state_ = attributes.state;
    }
}

hostif::QpAttributes QueuePair::query() {
    const hostif::QpAttributes attributes = connection_.call(hostif::QueryQp{daemon_handle()});
    state_ = attributes.state;
    return attributes;
}

// A peer can drive a QP in RTR into the error state, where a send is accepted and flushed.
int QueuePair::early_send_refusal() const {
    if (state_ != IBV_QPS_RTR) {
        return EINVAL;
    }
    return run_control([this] {
        const uint8_t state = connection_.call(hostif::QueryQp{daemon_handle()}).state;
        require(state >= IBV_QPS_RTS, EINVAL, "the QP is not ready to send");
    });
}

void take_over_posting(ibv_context_ops& operations) {
    if (operations.post_send != post_send) {
        operations.post_recv = post_receive;
        operations.post_send = post_send;
    }
}

}  // namespace ronic::verbs
