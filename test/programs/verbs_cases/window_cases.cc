// Changing what a key allows: memory windows of both types, and ibv_rereg_mr.
#include <array>
#include <cerrno>

#include "verbs_cases/fixture.h"

namespace programs {
namespace {

constexpr unsigned kReadWrite = IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE;

// A window of the responder's, over an MR that has no remote rights of its own.
struct Windowed : Pair {
    Windowed(const DeviceNames& devices, ibv_mw_type type,
             unsigned access = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_MW_BIND)
        : Pair(devices),
          mr(make_mr(responder.device.pd, responder.buffer.bytes(), access)),
          window(ibv_alloc_mw(responder.device.pd.get(), type)) {
        expect_call(window != nullptr, "ibv_alloc_mw");
    }

    // Returns what the peer may then reach.
    Region bind(size_t length, unsigned access = kReadWrite,
                ibv_wc_status status = IBV_WC_SUCCESS) {
        Region region = responder.whole().part(kPageBytes, length);
        const ibv_mw_bind_info binding{mr.get(), address_of(region.bytes), length, access};
        if (window->type == IBV_MW_TYPE_1) {
            ibv_mw_bind request{0, IBV_SEND_SIGNALED, binding};
            expect_equal(ibv_bind_mw(responder.qp.get(), window.get(), &request), 0, "ibv_bind_mw");
        } else {
            Work work(IBV_WR_BIND_MW, region.part(0, 0));
            work.request.bind_mw = {window.get(), ibv_inc_rkey(window->rkey), binding};
            responder.post(work);
            window->rkey = work.request.bind_mw.rkey;
        }
        const ibv_wc completion = expect_completion(responder.send_cq, 0, status);
        expect(status != IBV_WC_SUCCESS || completion.opcode == IBV_WC_BIND_MW, "IBV_WC_BIND_MW");
        region.rkey = window->rkey;
        return region;
    }

    Mr mr;
    Mw window;
};

void expect_forbidden(const Pair& pair, const Region& target, Where where = Where::current()) {
    const Snapshot before = snapshot(target.bytes);
    const Region source = pair.requester.whole().part(1, target.bytes.size());
    pair.requester.run({IBV_WR_RDMA_WRITE, source, target}, IBV_WC_REM_ACCESS_ERR, where);
    expect_bytes(target.bytes, before, where);
}

Work invalidating(ibv_wr_opcode opcode, const Region& local, uint32_t rkey) {
    Work work(opcode, local);
    work.request.invalidate_rkey = rkey;
    return work;
}

void window_opens_its_range_and_no_more(const DeviceNames& devices) {
    for (const ibv_mw_type type : {IBV_MW_TYPE_1, IBV_MW_TYPE_2}) {
        Windowed pair(devices, type);
        const Region open = pair.bind(kMessageBytes);
        pair.expect_writable(open);
        pair.expect_readable(open);
        expect_forbidden(pair, open.part(1, kMessageBytes));
    }
}

void window_gives_only_its_own_rights(const DeviceNames& devices) {
    Windowed pair(devices, IBV_MW_TYPE_1, kFullAccess | IBV_ACCESS_MW_BIND);
    const Region open = pair.bind(kMessageBytes, IBV_ACCESS_REMOTE_READ);
    pair.expect_readable(open);
    expect_forbidden(pair, open);
}

void binding_again_ends_the_old_key(const DeviceNames& devices) {
    Windowed pair(devices, IBV_MW_TYPE_1);
    const Region old = pair.bind(kMessageBytes);
    pair.expect_writable(pair.bind(kPageBytes));
    expect_forbidden(pair, old);
}

void bound_window_keeps_its_mr_busy_until_bound_to_nothing(const DeviceNames& devices) {
    Windowed pair(devices, IBV_MW_TYPE_1);
    pair.bind(kMessageBytes);
    expect_equal(ibv_dereg_mr(pair.mr.get()), EBUSY, "deregistering under a window");
    expect_equal(ibv_rereg_mr(pair.mr.get(), IBV_REREG_MR_CHANGE_ACCESS, nullptr, nullptr, 0, 0),
                 IBV_REREG_MR_ERR_CMD, "registering again under a window");
    pair.bind(0);
    pair.mr.reset();
}

void window_needs_an_mr_that_allows_it(const DeviceNames& devices) {
    Windowed pair(devices, IBV_MW_TYPE_2, kFullAccess);
    pair.bind(kMessageBytes, kReadWrite, IBV_WC_MW_BIND_ERR);
}

void local_invalidate_closes_a_window(const DeviceNames& devices) {
    Windowed pair(devices, IBV_MW_TYPE_2);
    const Region open = pair.bind(kMessageBytes);
    pair.responder.run(invalidating(IBV_WR_LOCAL_INV, open.part(0, 0), open.rkey));
    expect_forbidden(pair, open);
}

void send_with_invalidate_closes_a_window_and_says_so(const DeviceNames& devices) {
    Windowed pair(devices, IBV_MW_TYPE_2);
    const Region open = pair.bind(kMessageBytes);
    pair.responder.receive(pair.responder.message());
    pair.requester.run(invalidating(IBV_WR_SEND_WITH_INV, pair.requester.message(), open.rkey));
    const ibv_wc completion = expect_completion(pair.responder.receive_cq, 0, IBV_WC_SUCCESS);
    expect_equal(completion.wc_flags, IBV_WC_WITH_INV, "wc_flags");
    expect_equal(completion.invalidated_rkey, open.rkey, "invalidated_rkey");
    expect_forbidden(pair, open);
}

void type_2_window_serves_only_the_qp_that_bound_it(const DeviceNames& devices) {
    Windowed pair(devices, IBV_MW_TYPE_2);
    const Region open = pair.bind(kMessageBytes);
    End& end = pair.responder;
    const Qp binder = std::move(end.qp);
    end.qp = make_qp(end.device.pd, end.send_cq, end.receive_cq, end.capacity);
    modify(pair.requester.qp, to_state(IBV_QPS_RESET));
    pair.connect_ends();
    expect_forbidden(pair, open);
}

int register_again(const Mr& mr, int flags, ibv_pd* pd, Bytes bytes, unsigned access) {
    return ibv_rereg_mr(mr.get(), flags, pd, bytes.data(), bytes.size(), access);
}

void rereg_moves_a_region_and_keeps_its_rights(const DeviceNames& devices) {
    const Pair pair(devices);
    const Mapping first(kBufferBytes);
    const Mapping second(kBufferBytes);
    const Mr mr = make_mr(pair.responder.device.pd, first.bytes());
    expect_equal(register_again(mr, IBV_REREG_MR_CHANGE_TRANSLATION, nullptr, second.bytes(), 0), 0,
                 "ibv_rereg_mr");
    expect(mr->addr == second.bytes().data(), "the MR's new address");
    pair.expect_writable({second.bytes(), mr});
    expect_forbidden(pair, Region(first.bytes(), mr).part(0, kMessageBytes));
}

void rereg_changes_rights_and_pd(const DeviceNames& devices) {
    const Pair pair(devices);
    const End& end = pair.responder;
    Pd other = make_pd(end.device.context);
    const Mr mr = make_mr(other, end.buffer.bytes());
    expect_equal(register_again(mr, IBV_REREG_MR_CHANGE_PD | IBV_REREG_MR_CHANGE_ACCESS,
                                end.device.pd.get(), {}, IBV_ACCESS_REMOTE_READ),
                 0, "ibv_rereg_mr");
    other.reset();
    pair.expect_readable({end.buffer.bytes(), mr});
    expect_forbidden(pair, {end.message().bytes, mr});
}

void failed_rereg_leaves_the_region_as_it_was(const DeviceNames& devices) {
    const Pair pair(devices);
    const Mr& mr = pair.responder.mr;
    expect_equal(
        register_again(mr, IBV_REREG_MR_CHANGE_ACCESS, nullptr, {}, IBV_ACCESS_REMOTE_WRITE),
        IBV_REREG_MR_ERR_CMD, "remote write without local write");
    expect_equal(errno, EINVAL, "errno");
    const Bytes unmapped = Mapping(kPageBytes).bytes();
    expect_equal(register_again(mr, IBV_REREG_MR_CHANGE_TRANSLATION, nullptr, unmapped, 0),
                 IBV_REREG_MR_ERR_CMD, "moving to unmapped memory");
    expect_equal(errno, EFAULT, "errno");
    pair.expect_working();
}

constexpr std::array kWindowCases = {
    NAMED_CASE(window_opens_its_range_and_no_more),
    NAMED_CASE(window_gives_only_its_own_rights),
    NAMED_CASE(binding_again_ends_the_old_key),
    NAMED_CASE(bound_window_keeps_its_mr_busy_until_bound_to_nothing),
    NAMED_CASE(window_needs_an_mr_that_allows_it),
    NAMED_CASE(local_invalidate_closes_a_window),
    NAMED_CASE(send_with_invalidate_closes_a_window_and_says_so),
    NAMED_CASE(type_2_window_serves_only_the_qp_that_bound_it),
    NAMED_CASE(rereg_moves_a_region_and_keeps_its_rights),
    NAMED_CASE(rereg_changes_rights_and_pd),
    NAMED_CASE(failed_rereg_leaves_the_region_as_it_was),
};

}  // namespace

Cases window_cases() {
    return kWindowCases;
}

}  // namespace programs
