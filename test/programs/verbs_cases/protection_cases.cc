// Requests that break a rule of keys, ranges or access: the status of each, the QP states and
// flushes that follow, and that no memory changes.
#include <array>

#include "verbs_cases/fixture.h"

namespace programs {
namespace {

constexpr ibv_wr_opcode kWrite = IBV_WR_RDMA_WRITE;
constexpr ibv_wr_opcode kRead = IBV_WR_RDMA_READ;
constexpr ibv_wr_opcode kAtomic = IBV_WR_ATOMIC_FETCH_AND_ADD;

// Flips bits in both the index and the tag of a key.
constexpr uint32_t kKeyDamage = 0x5a5a;

enum WorkId : uint64_t { kOffender = 1, kFollower, kPendingReceive };

struct Remote {
    ibv_wr_opcode opcode;
    unsigned right;
};
constexpr std::array<Remote, 3> kRemoteOperations = {{{kWrite, IBV_ACCESS_REMOTE_WRITE},
                                                      {kRead, IBV_ACCESS_REMOTE_READ},
                                                      {kAtomic, IBV_ACCESS_REMOTE_ATOMIC}}};

Region word_of(const End& end) {
    return end.whole().part(0, kWordBytes);
}

// Posts `offender` and a valid, unsignalled WRITE behind it, which must be flushed and not run.
// Returns the offender's status.
ibv_wc_status provoke(const Pair& pair, const Work& offender, Where where) {
    const End& requester = pair.requester;
    const Snapshot local = snapshot(requester.buffer.bytes());
    const Snapshot remote = snapshot(pair.responder.buffer.bytes());
    Work follower(kWrite, requester.message(), pair.responder.message());
    follower.request.send_flags = 0;

    requester.receive(requester.message(), kPendingReceive, where);
    requester.post(offender, kOffender, where);
    requester.post(follower, kFollower, where);

    const ibv_wc completion = next_completion(requester.send_cq, where);
    expect_equal(completion.wr_id, kOffender, "wr_id", where);
    expect_equal(completion.qp_num, requester.qp->qp_num, "qp_num", where);
    expect(completion.status != IBV_WC_SUCCESS, "the request to fail", where);
    expect_completion(requester.send_cq, kFollower, IBV_WC_WR_FLUSH_ERR, where);
    expect_completion(requester.receive_cq, kPendingReceive, IBV_WC_WR_FLUSH_ERR, where);
    await_state(requester.qp, IBV_QPS_ERR, where);
    expect_bytes(requester.buffer.bytes(), local, where);
    expect_bytes(pair.responder.buffer.bytes(), remote, where);
    return completion.status;
}

// The responder never hears of such a request.
void expect_local_error(const Pair& pair, const Work& offender, Where where = Where::current()) {
    expect_equal(provoke(pair, offender, where), IBV_WC_LOC_PROT_ERR, "the status", where);
    expect_equal(state_of(pair.responder.qp), IBV_QPS_RTS, "the responder's state", where);
}

void expect_remote_error(const Pair& pair, const Work& offender, ibv_wc_status status,
                         Where where = Where::current()) {
    expect_equal(provoke(pair, offender, where), status, "the status", where);
    await_state(pair.responder.qp, IBV_QPS_ERR, where);
}

// Tries WRITE, READ and an atomic, each on a new connection. `make_target(responder, right, mr)`
// gives the word to aim at, and may leave a new MR in `mr`.
template <typename MakeTarget>
void expect_access_errors(const DeviceNames& devices, const MakeTarget& make_target,
                          Where where = Where::current()) {
    for (const Remote& remote : kRemoteOperations) {
        const Pair pair(devices);
        Mr mr;
        const Region target = make_target(pair.responder, remote.right, mr);
        expect_remote_error(pair, {remote.opcode, word_of(pair.requester), target},
                            IBV_WC_REM_ACCESS_ERR, where);
    }
}

void bad_lkey_fails_locally(const DeviceNames& devices) {
    const Pair pair(devices);
    Region source = pair.requester.message();
    source.lkey ^= kKeyDamage;
    pair.responder.receive(pair.responder.message());
    expect_local_error(pair, {IBV_WR_SEND, source});
}

void local_range_past_the_mr_fails_locally(const DeviceNames& devices) {
    const Pair pair(devices);
    const Mr mr = make_mr(pair.requester.device.pd, pair.requester.message().bytes);
    const Region source = Region(pair.requester.message().bytes, mr).part(1, kMessageBytes);
    expect_local_error(pair, {kWrite, source, pair.responder.message()});
}

void lkey_of_another_pd_fails_locally(const DeviceNames& devices) {
    const Pair pair(devices);
    const Pd pd = make_pd(pair.requester.device.context);
    const Mr mr = make_mr(pd, pair.requester.buffer.bytes());
    expect_local_error(pair,
                       {kWrite, {pair.requester.message().bytes, mr}, pair.responder.message()});
}

void deregistered_lkey_fails_locally(const DeviceNames& devices) {
    Pair pair(devices);
    Mr mr = make_mr(pair.requester.device.pd, pair.requester.buffer.bytes());
    const Work write(kWrite, {pair.requester.message().bytes, mr},
                     pair.responder.whole().part(kPageBytes, kMessageBytes));
    pair.requester.run(write);
    mr.reset();
    expect_local_error(pair, write);
}

void read_into_memory_without_local_write_fails(const DeviceNames& devices) {
    const Pair pair(devices);
    const End& requester = pair.requester;
    const Mr mr = make_mr(requester.device.pd, requester.buffer.bytes(), 0);
    const Snapshot before = snapshot(requester.buffer.bytes());
    requester.run({kRead, {requester.message().bytes, mr}, pair.responder.message()},
                  IBV_WC_LOC_PROT_ERR);
    await_state(requester.qp, IBV_QPS_ERR);
    expect_bytes(requester.buffer.bytes(), before);
}

void bad_rkey_is_an_access_error(const DeviceNames& devices) {
    expect_access_errors(devices, [](const End& responder, unsigned, Mr&) {
        Region target = word_of(responder);
        target.rkey ^= kKeyDamage;
        return target;
    });
}

void remote_range_past_the_mr_is_an_access_error(const DeviceNames& devices) {
    expect_access_errors(devices, [](const End& responder, unsigned, Mr& mr) {
        mr = make_mr(responder.device.pd, word_of(responder).bytes.first(kWordBytes - 1));
        return Region(word_of(responder).bytes, mr);
    });
}

void remote_range_before_the_mr_is_an_access_error(const DeviceNames& devices) {
    expect_access_errors(devices, [](const End& responder, unsigned, Mr& mr) {
        mr = make_mr(responder.device.pd, responder.buffer.bytes().subspan(1));
        return Region(word_of(responder).bytes, mr);
    });
}

void remote_range_that_wraps_is_an_access_error(const DeviceNames& devices) {
    const Pair pair(devices);
    Work write(kWrite, pair.requester.message(), pair.responder.message());
    write.request.wr.rdma.remote_addr = UINT64_MAX - kMessageBytes / 2;
    expect_remote_error(pair, write, IBV_WC_REM_ACCESS_ERR);
}

void missing_mr_right_is_an_access_error(const DeviceNames& devices) {
    expect_access_errors(devices, [](const End& responder, unsigned right, Mr& mr) {
        mr = make_mr(responder.device.pd, responder.buffer.bytes(), kFullAccess & ~right);
        return Region(word_of(responder).bytes, mr);
    });
}

void deregistered_rkey_is_an_access_error(const DeviceNames& devices) {
    expect_access_errors(devices, [](const End& responder, unsigned, Mr& mr) {
        mr = make_mr(responder.device.pd, responder.buffer.bytes());
        const Region stale(word_of(responder).bytes, mr);
        // The next MR is likely to take the same slot, but must not answer to the old key.
        mr.reset();
        mr = make_mr(responder.device.pd, responder.buffer.bytes());
        return stale;
    });
}

void rkey_of_another_pd_is_an_access_error(const DeviceNames& devices) {
    for (const Remote& remote : kRemoteOperations) {
        const Pair pair(devices);
        const Pd pd = make_pd(pair.responder.device.context);
        const Mr mr = make_mr(pd, pair.responder.buffer.bytes());
        const Region target(word_of(pair.responder).bytes, mr);
        expect_remote_error(pair, {remote.opcode, word_of(pair.requester), target},
                            IBV_WC_REM_ACCESS_ERR);
    }
}

// An operation that a QP does not allow can be seen as unsupported or as forbidden.
void missing_qp_right_is_refused(const DeviceNames& devices) {
    for (const Remote& remote : kRemoteOperations) {
        Setup setup;
        setup.link.access = kFullAccess & ~remote.right;
        const Pair pair(devices, setup);
        const Work work(remote.opcode, word_of(pair.requester), word_of(pair.responder));
        const ibv_wc_status status = provoke(pair, work, Where::current());
        expect(status == IBV_WC_REM_INV_REQ_ERR || status == IBV_WC_REM_ACCESS_ERR,
               "an invalid request or an access error");
        await_state(pair.responder.qp, IBV_QPS_ERR);
    }
}

void misaligned_atomic_is_an_invalid_request(const DeviceNames& devices) {
    const Pair pair(devices);
    const Region target = pair.responder.whole().part(kWordBytes / 2, kWordBytes);
    expect_remote_error(pair, {kAtomic, word_of(pair.requester), target}, IBV_WC_REM_INV_REQ_ERR);
}

// Sends a message into `target`, which is wrong for it.
void expect_receive_error(const Pair& pair, const Region& target, ibv_wc_status receive_status,
                          ibv_wc_status send_status, Where where = Where::current()) {
    const End& responder = pair.responder;
    const Bytes beyond = responder.buffer.bytes().subspan(target.bytes.size());
    const Snapshot before = snapshot(beyond);
    responder.receive(target, kOffender, where);
    responder.receive(responder.message(), kFollower, where);
    pair.requester.run({IBV_WR_SEND, pair.requester.message()}, send_status, where);
    expect_completion(responder.receive_cq, kOffender, receive_status, where);
    expect_completion(responder.receive_cq, kFollower, IBV_WC_WR_FLUSH_ERR, where);
    await_state(pair.requester.qp, IBV_QPS_ERR, where);
    await_state(responder.qp, IBV_QPS_ERR, where);
    expect_bytes(beyond, before, where);
}

void short_receive_fails_both_ends(const DeviceNames& devices) {
    const Pair pair(devices);
    expect_receive_error(pair, pair.responder.whole().part(0, kMessageBytes - 1),
                         IBV_WC_LOC_LEN_ERR, IBV_WC_REM_INV_REQ_ERR);
}

void receive_with_a_bad_lkey_fails_both_ends(const DeviceNames& devices) {
    const Pair pair(devices);
    Region target = pair.responder.message();
    target.lkey ^= kKeyDamage;
    const Snapshot before = snapshot(target.bytes);
    expect_receive_error(pair, target, IBV_WC_LOC_PROT_ERR, IBV_WC_REM_OP_ERR);
    expect_bytes(target.bytes, before);
}

void work_before_a_failure_still_succeeds(const DeviceNames& devices) {
    const Pair pair(devices);
    const End& requester = pair.requester;
    Region source = requester.message();
    requester.post({kWrite, requester.whole(), pair.responder.whole()}, 0);
    source.lkey ^= kKeyDamage;
    requester.post({kWrite, source, pair.responder.message()}, kOffender);
    expect_completion(requester.send_cq, 0, IBV_WC_SUCCESS);
    expect_completion(requester.send_cq, kOffender, IBV_WC_LOC_PROT_ERR);
    expect_bytes(pair.responder.buffer.bytes(), requester.buffer.bytes());
}

constexpr std::array kProtectionCases = {
    NAMED_CASE(bad_lkey_fails_locally),
    NAMED_CASE(local_range_past_the_mr_fails_locally),
    NAMED_CASE(lkey_of_another_pd_fails_locally),
    NAMED_CASE(deregistered_lkey_fails_locally),
    NAMED_CASE(read_into_memory_without_local_write_fails),
    NAMED_CASE(bad_rkey_is_an_access_error),
    NAMED_CASE(remote_range_past_the_mr_is_an_access_error),
    NAMED_CASE(remote_range_before_the_mr_is_an_access_error),
    NAMED_CASE(remote_range_that_wraps_is_an_access_error),
    NAMED_CASE(missing_mr_right_is_an_access_error),
    NAMED_CASE(deregistered_rkey_is_an_access_error),
    NAMED_CASE(rkey_of_another_pd_is_an_access_error),
    NAMED_CASE(missing_qp_right_is_refused),
    NAMED_CASE(misaligned_atomic_is_an_invalid_request),
    NAMED_CASE(short_receive_fails_both_ends),
    NAMED_CASE(receive_with_a_bad_lkey_fails_both_ends),
    NAMED_CASE(work_before_a_failure_still_succeeds),
};

}  // namespace

Cases protection_cases() {
    return kProtectionCases;
}

}  // namespace programs
