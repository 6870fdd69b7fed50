#include "byte_checker/connection.h"

#include <arpa/inet.h>

#include <array>
#include <bit>
#include <cstring>

namespace programs {
namespace {

// Starting this close to the end makes the PSNs wrap during the first rounds.
constexpr uint32_t kMaxPsnsBeforeWrap = 2000;

ibv_mtu mtu_of(uint32_t bytes) {
    return static_cast<ibv_mtu>(IBV_MTU_256 + std::countr_zero(bytes / bytes_of(IBV_MTU_256)));
}

unsigned flags_of(const Operation& operation) {
    return (operation.signalled ? IBV_SEND_SIGNALED : 0) | (operation.fenced ? IBV_SEND_FENCE : 0) |
           (operation.inlined ? IBV_SEND_INLINE : 0);
}

}  // namespace

// A work request with what it points to.
struct Connection::Request {
    ibv_send_wr work{};
    std::array<ibv_sge, kMaxPieces> list{};
    std::array<Image, kMaxPieces> inline_copies;
};

Connection::Connection(const Device& device, Bytes memory, const Options& options,
                       const Terms& terms, const SideChannel& side_channel)
    : memory_(memory),
      mr_(make_mr(device.pd, memory.subspan(kMarginBytes, memory.size() - 2 * kMarginBytes))),
      send_cq_(make_cq(device.context, kSendQueueDepth)),
      receive_cq_(make_cq(device.context, kMaxOperations)) {
    const auto type = static_cast<ibv_qp_type>(terms.transport);
    ibv_qp_cap capacity{.max_send_wr = kSendQueueDepth,
                        .max_recv_wr = kMaxOperations,
                        .max_send_sge = terms.max_pieces,
                        .max_recv_sge = terms.max_pieces + (type == IBV_QPT_UD ? 1 : 0),
                        .max_inline_data = terms.max_inline_bytes};
    qp_ = make_qp(device.pd, send_cq_, receive_cq_, capacity, type);

    Link link;
    link.gid_index = options.gid_index;
    link.ack_timeout = options.ack_timeout;
    link.mtu = mtu_of(terms.mtu_bytes);
    link.reads_in_flight = terms.reads_in_flight;
    link.first_psn = kPsnMask - Random(terms.seed + qp_->qp_num).between(0, kMaxPsnsBeforeWrap);
    peer_ = side_channel.exchange(address_of(qp_, link));
    connect(qp_, link, peer_);
    if (type == IBV_QPT_UD) {
        header_mr_ = make_mr(device.pd, header_);
        ah_ = make_ah(device.pd, link, peer_.gid);
    }
    peer_memory_ = side_channel.exchange(RemoteMemory{address_of(memory), mr_->rkey});
}

void Connection::post_chain(std::span<const Operation> chain, size_t first) const {
    std::array<Request, kMaxChain> requests;
    for (size_t index = 0; index < chain.size(); ++index) {
        build(requests[index], chain[index]);
        requests[index].work.wr_id = first + index;
        requests[index].work.next = index + 1 < chain.size() ? &requests[index + 1].work : nullptr;
    }
    ibv_send_wr* refused = nullptr;
    expect_equal(ibv_post_send(qp_.get(), &requests[0].work, &refused), 0, "ibv_post_send");

    // Inline data belongs to the program again as soon as the call returns.
    for (Request& request : requests) {
        for (Image& copy : request.inline_copies) {
            if (!copy.empty()) {
                explicit_bzero(copy.data(), copy.size());
            }
        }
    }
}

void Connection::post_receive(const Operation& operation, size_t index) const {
    std::array<ibv_sge, kMaxPieces + 1> list{};
    ibv_recv_wr work{.wr_id = index, .next = nullptr, .sg_list = list.data(), .num_sge = 0};
    if (ah_) {
        list[work.num_sge++] = {reinterpret_cast<uintptr_t>(header_.data()), kGrhBytes,
                                header_mr_->lkey};
    }
    if (!operation.traits().uses_rkey) {
        fill_list(std::span(list).subspan(work.num_sge), operation.remote);
        work.num_sge += operation.remote.size();
    }
    ibv_recv_wr* refused = nullptr;
    expect_equal(ibv_post_recv(qp_.get(), &work, &refused), 0, "ibv_post_recv");
}

void Connection::build(Request& request, const Operation& operation) const {
    const VerbTraits& traits = operation.traits();
    ibv_send_wr& work = request.work;
    work.opcode = traits.opcode;
    work.send_flags = flags_of(operation);
    work.imm_data = htonl(operation.immediate);
    work.sg_list = request.list.data();
    work.num_sge = operation.local.size();
    fill_list(request.list, operation.local);

    // Inline data needs no key, so it comes from memory that is not registered.
    for (size_t index = 0; operation.inlined && index < operation.local.size(); ++index) {
        request.inline_copies[index] = gather(memory_, {operation.local[index]});
        request.list[index].addr = address_of(request.inline_copies[index]);
        request.list[index].lkey = 0;
    }

    if (ah_) {
        work.wr.ud = {ah_.get(), peer_.qp_number, kQkey};
    } else if (traits.uses_rkey) {
        const uint64_t target = peer_memory_.address + operation.remote.front().offset;
        const auto rkey = static_cast<uint32_t>(peer_memory_.rkey);
        if (traits.atomic) {
            work.wr.atomic = {target, operation.compare_or_add, operation.swap, rkey};
        } else {
            work.wr.rdma = {target, rkey};
        }
    }
}

void Connection::fill_list(std::span<ibv_sge> list, const Pieces& pieces) const {
    for (size_t index = 0; index < pieces.size(); ++index) {
        list[index] = {address_of(memory_) + pieces[index].offset, pieces[index].length, mr_->lkey};
    }
}

}  // namespace programs
