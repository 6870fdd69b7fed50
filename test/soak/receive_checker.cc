#include "test/soak/receive_checker.h"

#include "test/nic/fixture/promise.h"

namespace ronic::soak {

const Operation& ReceiveChecker::identify(const ibv_wc& completion, size_t posted) const {
    size_t id = completion.imm_data;
    if (shape_.reliable()) {
        for (id = reached_; id < posted && !script_.operations[id].takes_receive();) {
            ++id;
        }
    }
    test::promise(id < posted && script_.operations[id].takes_receive(),
                  "a receive completes only for a message that was sent");
    return script_.operations[id];
}

void ReceiveChecker::check(const ibv_wc& completion, test::Ledger& buffers, size_t offset,
                           size_t posted) {
    const Operation& operation = identify(completion, posted);
    const test::Work& work = operation.work;
    reached_ = std::max<size_t>(reached_, work.id + 1);

    const size_t header = shape_.type == IBV_QPT_UD ? kGrhBytes : 0;
    const ibv_wc_opcode opcode = operation.sends() ? IBV_WC_RECV : IBV_WC_RECV_RDMA_WITH_IMM;
    test::promise(
        completion.opcode == opcode && completion.byte_len == header + operation.data.size(),
        "a receive reports its message's kind and length");
    const auto has = [&](unsigned flag) { return (completion.wc_flags & flag) != 0; };
    test::promise(has(IBV_WC_WITH_IMM) == operation.has_immediate() &&
                      (!operation.has_immediate() || completion.imm_data == work.immediate),
                  "an immediate arrives as it was sent");
    test::promise(has(IBV_WC_WITH_INV) == (work.key_to_invalidate != 0) &&
                      (!has(IBV_WC_WITH_INV) || completion.imm_data == work.key_to_invalidate),
                  "a receive reports the key that it has invalidated");
    if (operation.sends()) {
        buffers.accept(offset, header);
        buffers.settle(offset + header, operation.data);
    } else {
        script_.target.settle(operation.remote_offset, operation.data);
    }
}

}  // namespace ronic::soak
