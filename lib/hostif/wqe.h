// Work requests and completions as they lie in memory that a program and the daemon share.
// Opcodes, flags and statuses have libibverbs's values, held as integers because either side may
// write anything.
#pragma once

#include <infiniband/verbs.h>

#include <cstdint>

#include "base/units.h"

namespace ronic::hostif {

using Sge = ibv_sge;

// Followed by `count` SGEs or, with IBV_SEND_INLINE, by `count` bytes.
struct SendWqe {
    uint64_t wr_id;
    uint8_t opcode;  // ibv_wr_opcode
    uint8_t flags;   // ibv_send_flags
    uint16_t count;
    uint32_t remote_queue;  // Unused on a connected QP.
    uint32_t immediate;     // In host byte order.
    uint32_t rkey;
    uint64_t remote_address;
    uint64_t compare_or_add;
    uint64_t swap;
};
static_assert(sizeof(SendWqe) + sizeof(Sge) == kCacheLine, "the common WQE fills one cache line");

// Followed by `count` SGEs.
struct ReceiveWqe {
    uint64_t wr_id;
    uint64_t count;
};

struct Completion {
    uint64_t wr_id = 0;
    uint64_t timestamp_ns = 0;
    uint32_t byte_length = 0;
    uint32_t immediate = 0;  // As ibv_wc holds it.
    uint32_t qp_number = 0;
    uint32_t source_qp = 0;
    uint8_t status = 0;  // ibv_wc_status
    uint8_t opcode = 0;  // ibv_wc_opcode
    uint8_t flags = 0;   // ibv_wc_flags
    uint8_t service_level = 0;
};

}  // namespace ronic::hostif
