#include "byte_checker/roles.h"

#include <arpa/inet.h>

#include <cinttypes>

namespace programs {
namespace {

// Checks the fields of a completion that should belong to one operation.
class CompletionCheck {
public:
    CompletionCheck(const Round& round, Side requester, size_t index, const ibv_wc& completion)
        : round_(round), requester_(requester), index_(index) {
        if (completion.status != IBV_WC_SUCCESS) {
            fail("%s: %s (wr_id %" PRIu64 ")", round.inspector.name(requester, index).c_str(),
                 ibv_wc_status_str(completion.status), completion.wr_id);
        }
        field("wr_id", completion.wr_id, index);
        field("qp_num", completion.qp_num, round.connection.qp_number());
    }

    void field(const char* name, uint64_t actual, uint64_t expected) const {
        if (actual != expected) {
            fail("%s: the %s completion's %s is %" PRIu64 ", expected %" PRIu64,
                 round_.inspector.name(requester_, index_).c_str(),
                 requester_ == round_.side ? "send" : "receive", name, actual, expected);
        }
    }

private:
    const Round& round_;
    Side requester_;
    size_t index_;
};

}  // namespace

Requester::Requester(const Round& round)
    : round_(round), operations_(round.planner.operations(round.side)) {}

bool Requester::step() {
    if (post_next_chain()) {
        return true;
    }
    ibv_wc completion{};
    if (done() || !poll_one(round_.connection.send_cq(), completion)) {
        return false;
    }
    handle_completion(completion);
    return true;
}

bool Requester::post_next_chain() {
    if (posted_ == operations_.size()) {
        return false;
    }
    size_t end = posted_ + 1;
    while (!operations_[end - 1].ends_chain) {
        ++end;
    }
    if (end - completed_ > kSendQueueDepth) {
        return false;
    }
    round_.connection.post_chain(std::span(operations_).subspan(posted_, end - posted_), posted_);
    posted_ = end;
    return true;
}

void Requester::handle_completion(const ibv_wc& completion) {
    size_t index = completed_;
    while (!operations_[index].signalled) {
        ++index;
    }
    const Operation& operation = operations_[index];
    const CompletionCheck check(round_, round_.side, index, completion);
    check.field("opcode", completion.opcode, operation.traits().completion);
    if (operation.traits().fetches) {
        check.field("byte_len", completion.byte_len, operation.length);
    }
    // A completion also vouches for the unsignalled operations before it.
    for (; completed_ <= index; ++completed_) {
        if (operations_[completed_].traits().fetches) {
            round_.inspector.check_payload(round_.side, completed_, "on completion");
        }
    }
}

Responder::Responder(const Round& round, bool ordered_writes)
    : round_(round),
      requester_(other(round.side)),
      operations_(round.planner.operations(requester_)),
      ordered_writes_(ordered_writes) {
    for (size_t index = 0; index < operations_.size(); ++index) {
        if (operations_[index].traits().takes_receive) {
            round.connection.post_receive(operations_[index], index);
        }
    }
}

bool Responder::step() {
    if (done()) {
        return false;
    }
    const Operation& operation = operations_[arrived_];
    if (operation.traits().takes_receive && !check_receive(operation)) {
        return false;
    }
    if (operation.verb == Verb::kWrite && ordered_writes_ && !check_write(operation)) {
        return false;
    }
    ++arrived_;
    return true;
}

bool Responder::check_receive(const Operation& operation) const {
    ibv_wc completion{};
    if (!poll_one(round_.connection.receive_cq(), completion)) {
        return false;
    }
    const VerbTraits& traits = operation.traits();
    const CompletionCheck check(round_, requester_, arrived_, completion);
    check.field("opcode", completion.opcode,
                traits.uses_rkey ? IBV_WC_RECV_RDMA_WITH_IMM : IBV_WC_RECV);
    check.field("byte_len", completion.byte_len,
                operation.length + round_.connection.header_bytes());
    check.field("immediate flag", completion.wc_flags & IBV_WC_WITH_IMM,
                traits.has_immediate ? IBV_WC_WITH_IMM : 0);
    if (traits.has_immediate) {
        check.field("imm_data", ntohl(completion.imm_data), operation.immediate);
    }
    round_.inspector.check_payload(requester_, arrived_, "when its receive completed");
    return true;
}

bool Responder::check_write(const Operation& operation) const {
    const uint32_t last = operation.remote.front().offset + operation.length - 1;
    if (operation.length == 0 || !round_.inspector.will_change(last)) {
        return true;  // Its arrival cannot be seen, so it is checked when the round ends.
    }
    if (!round_.inspector.has_changed(last)) {
        return false;
    }
    round_.inspector.check_payload(requester_, arrived_, "when its last byte had landed");
    return true;
}

}  // namespace programs
