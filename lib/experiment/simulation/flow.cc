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

}  // namespace

Flow::Flow(const Setup& setup, Host& sender, Host& receiver)
    : setup_(setup),
      sender_(sender),
      receiver_(receiver),
      sending_(sender.create_qp(setup.spec.depth)),
      receiving_(receiver.create_qp(setup.spec.depth)) {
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
    // Only for the places of two counters among a QP's.
    static const transport::Counters names;
    const transport::QpCounters& arrivals =
        (setup_.operation == Operation::kRead ? sending_ : receiving_).context->counters;
    return {sending_.context->counters.delivered_bytes, arrivals.rx_data_packets,
            arrivals.by_index[names.np_ecn_marked_roce_packets.index()],
            arrivals.by_index[names.np_ue_marked_roce_packets.index()]};
}

const cc::Controller* Flow::controller() const {
    const Host::Qp& source = setup_.operation == Operation::kRead ? receiving_ : sending_;
    return source.context->connection.controller.get();
}

uint32_t Flow::longest_piece() const {
    return hostif::kMaxMessageBytes - (hostif::kMaxMessageBytes % sender_.nic().config().mtu);
}

void Flow::post(const Message& message) {
    messages_.push(message);
    fill_queue();
}

std::optional<Flow::Message> Flow::on_completion() {
    --outstanding_;
    completed_bytes_ += longest_piece();
    std::optional<Message> finished;
    if (completed_bytes_ >= messages_.front().bytes) {
        finished = messages_.pop();
        --posted_messages_;
        completed_bytes_ = 0;
    }
    fill_queue();
    return finished;
}

void Flow::fill_queue() {
    while (outstanding_ < setup_.spec.depth && posted_messages_ < messages_.size()) {
        const uint64_t left = messages_[posted_messages_].bytes - posted_bytes_;
        const auto piece = static_cast<uint32_t>(std::min<uint64_t>(left, longest_piece()));
        post_piece(piece);
        posted_bytes_ = piece == left ? 0 : posted_bytes_ + piece;
        posted_messages_ += piece == left ? 1 : 0;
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
    ++outstanding_;
}

}  // namespace ronic::experiment
