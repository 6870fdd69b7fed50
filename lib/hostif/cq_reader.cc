#include "hostif/cq_reader.h"

namespace ronic::hostif {
namespace {

ibv_wc to_verbs(const Completion& completion) {
    return {.wr_id = completion.wr_id,
            .status = static_cast<ibv_wc_status>(completion.status),
            .opcode = static_cast<ibv_wc_opcode>(completion.opcode),
            .byte_len = completion.byte_length,
            .imm_data = completion.immediate,
            .qp_num = completion.qp_number,
            .src_qp = completion.source_qp,
            .wc_flags = completion.flags,
            .sl = completion.service_level};
}

}  // namespace

size_t CqReader::poll(std::span<ibv_wc> completions) {
    size_t count = 0;
    while (count < completions.size()) {
        const Completion* completion = peek();
        if (completion == nullptr) {
            break;
        }
        completions[count++] = to_verbs(*completion);
        pop();
    }
    return count;
}

void CqReader::request_notification(bool solicited_only) const {
    ring_.header().notify.fetch_or(solicited_only ? kNotifySolicited : kNotifyAny);
    // The poll that follows must see every entry that the NIC added before it saw this request.
    std::atomic_thread_fence(std::memory_order_seq_cst);
}

}  // namespace ronic::hostif
