#include "experiment/simulation/flow.h"

namespace ronic::experiment {
namespace {

using workload::Operation;

ibv_wr_opcode opcode_for(const Flow::Setup& setup) {
    switch (setup.operation) {
        case Operation::kRead:
            return IBV_WR_RDMA_READ;
        case Operation::kSend:
            return IBV_WR_SEND;
        case Operation::kWrite:
            break;
    }
    return setup.spec.tells_receiver ? IBV_WR_RDMA_WRITE_WITH_IMM : IBV_WR_RDMA_WRITE;
}

uint32_t longest_piece_at(uint32_t mtu) {
    return hostif::kMaxMessageBytes - (hostif::kMaxMessageBytes % mtu);
}

}  // namespace

Flow::Flow(const Setup& setup, Host& sender, Host& receiver)
    : setup_(setup),
      sender_(sender),
      receiver_(receiver),
      sending_(sender.create_qp(setup.spec.depth)),
      receiving_(receiver.create_qp(setup.spec.depth)),
      backlog_(setup.spec.depth, longest_piece_at(sender.nic().config().mtu)) {
    traffic::Way way{sender.address(),    receiver.address(), sender.nic().config().mtu,
                     setup.spec.priority, setup.ack_timeout,  setup.spec.flow_label};
    sender.connect(sending_, way, receiving_.context->ref.number);
    std::swap(way.source, way.destination);
    receiver.connect(receiving_, way, sending_.context->ref.number);
}

Flow::~Flow() {
    sender_.destroy(sending_);
    receiver_.destroy(receiving_);
}

Delivery Flow::delivery() const {
    const Host::Qp& sink = setup_.operation == Operation::kRead ? sending_ : receiving_;
    Delivery delivery = arrivals_in(sink.context->counters);
    delivery.bytes = sending_.context->counters.delivered_bytes;
    return delivery;
}

const cc::Controller* Flow::controller() const {
    const Host::Qp& source = setup_.operation == Operation::kRead ? receiving_ : sending_;
    return source.context->connection.controller.get();
}

void Flow::post(const Message& message) {
    backlog_.add(message);
    fill_queue();
}

std::optional<Flow::Message> Flow::on_completion() {
    const std::optional<Message> finished = backlog_.on_completion();
    fill_queue();
    return finished;
}

void Flow::fill_queue() {
    while (const std::optional<Backlog::Piece> piece = backlog_.next_piece()) {
        post_piece(piece->bytes);
    }
}

void Flow::post_piece(uint32_t bytes) {
    const traffic::Window near = sender_.buffer();
    const traffic::Window far = receiver_.buffer();
    if (setup_.operation == Operation::kSend || setup_.spec.tells_receiver) {
        ibv_sge target{far.address, bytes, far.key};
        ibv_recv_wr receive{setup_.wr_id, nullptr, &target, 1};
        ibv_recv_wr* refused = nullptr;
        invariant(receiving_.receives.post(&receive, &refused) == 0, "a receive queue is full");
    }
    ibv_sge local{near.address, bytes, near.key};
    ibv_send_wr request{.wr_id = setup_.wr_id,
                        .sg_list = &local,
                        .num_sge = 1,
                        .opcode = opcode_for(setup_),
                        .send_flags = IBV_SEND_SIGNALED,
                        .wr = {.rdma = {far.address, far.key}}};
    ibv_send_wr* refused = nullptr;
    invariant(sending_.sends.post(&request, &refused) == 0, "a send queue is full");
}

}  // namespace ronic::experiment
