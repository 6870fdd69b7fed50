#include "hostif/send_poster.h"

#include <cerrno>
#include <cstring>

namespace ronic::hostif {
namespace {

constexpr unsigned kKeptFlags = IBV_SEND_FENCE | IBV_SEND_SIGNALED | IBV_SEND_SOLICITED;

std::byte* body(SendWqe& wqe) {
    return reinterpret_cast<std::byte*>(&wqe + 1);
}

bool carries_data(ibv_wr_opcode opcode) {
    return opcode != IBV_WR_RDMA_READ && opcode != IBV_WR_ATOMIC_CMP_AND_SWP &&
           opcode != IBV_WR_ATOMIC_FETCH_AND_ADD;
}

int set_operands(SendWqe& wqe, const ibv_send_wr& request) {
    wqe.immediate = be32toh(request.imm_data);
    switch (request.opcode) {
        case IBV_WR_SEND:
        case IBV_WR_SEND_WITH_IMM:
            return 0;
        case IBV_WR_RDMA_WRITE:
        case IBV_WR_RDMA_WRITE_WITH_IMM:
        case IBV_WR_RDMA_READ:
            wqe.remote_address = request.wr.rdma.remote_addr;
            wqe.rkey = request.wr.rdma.rkey;
            return 0;
        case IBV_WR_ATOMIC_CMP_AND_SWP:
        case IBV_WR_ATOMIC_FETCH_AND_ADD:
            wqe.remote_address = request.wr.atomic.remote_addr;
            wqe.rkey = request.wr.atomic.rkey;
            wqe.compare_or_add = request.wr.atomic.compare_add;
            wqe.swap = request.wr.atomic.swap;
            return 0;
        default:
            return EOPNOTSUPP;
    }
}

}  // namespace

int SendPoster::post(ibv_send_wr* list, ibv_send_wr** bad) {
    int error = 0;
    for (ibv_send_wr* request = list; request != nullptr; request = request->next) {
        error = stage(*request);
        if (error != 0) {
            *bad = request;
            break;
        }
    }
    commit();
    return error;
}

int SendPoster::stage(const ibv_send_wr& request) {
    SendWqe* wqe = begin(request.wr_id, request.opcode, request.send_flags);
    if (wqe == nullptr) {
        return ENOMEM;
    }
    const int error = fill(*wqe, request);
    if (error != 0) {
        writer_.unstage_last();
    }
    return error;
}

int SendPoster::fill(SendWqe& wqe, const ibv_send_wr& request) const {
    if (request.num_sge < 0) {
        return EINVAL;
    }
    if (const int error = set_operands(wqe, request); error != 0) {
        return error;
    }
    const std::span<const Sge> sges(request.sg_list, static_cast<size_t>(request.num_sge));
    if ((request.send_flags & IBV_SEND_INLINE) == 0 || !carries_data(request.opcode)) {
        return set_sges(wqe, sges);
    }
    for (const Sge& sge : sges) {
        const int error = append_inline(wqe, reinterpret_cast<const void*>(sge.addr), sge.length);
        if (error != 0) {
            return error;
        }
    }
    return 0;
}

SendWqe* SendPoster::begin(uint64_t wr_id, ibv_wr_opcode opcode, unsigned flags) {
    auto* wqe = reinterpret_cast<SendWqe*>(writer_.stage());
    if (wqe != nullptr) {
        *wqe = {.wr_id = wr_id,
                .opcode = static_cast<uint8_t>(opcode),
                .flags = static_cast<uint8_t>(flags & kKeptFlags)};
    }
    return wqe;
}

int SendPoster::set_sges(SendWqe& wqe, std::span<const Sge> sges) const {
    if (sges.size() > writer_.shape().max_sges) {
        return EINVAL;
    }
    wqe.count = static_cast<uint16_t>(sges.size());
    auto* slot = reinterpret_cast<Sge*>(body(wqe));
    for (const Sge& sge : sges) {
        *slot++ = sge;
    }
    return 0;
}

int SendPoster::append_inline(SendWqe& wqe, const void* data, size_t size) const {
    if (size > writer_.shape().max_inline - wqe.count) {
        return EINVAL;
    }
    wqe.flags |= IBV_SEND_INLINE;
    if (size != 0) {
        std::memcpy(body(wqe) + wqe.count, data, size);
        wqe.count = static_cast<uint16_t>(wqe.count + size);
    }
    return 0;
}

}  // namespace ronic::hostif
