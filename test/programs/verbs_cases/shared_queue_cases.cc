// Shared receive queues, and XRC, which is built on them.
#include <fcntl.h>

#include <array>
#include <cerrno>

#include "verbs_cases/fixture.h"

namespace programs {
namespace {

constexpr uint32_t kDepth = 8;

Region slot(const End& end, uint64_t index) {
    return end.whole().part(index * kMessageBytes, kMessageBytes);
}

// Receive `id` goes to slot `id`.
int try_receive(const Srq& srq, const End& owner, uint64_t id) {
    ibv_sge piece = slot(owner, id).piece();
    ibv_recv_wr request{.wr_id = id, .next = nullptr, .sg_list = &piece, .num_sge = 1};
    ibv_recv_wr* refused = nullptr;
    return ibv_post_srq_recv(srq.get(), &request, &refused);
}

void receive(const Srq& srq, const End& owner, uint64_t first, uint64_t count) {
    for (uint64_t id = first; id < first + count; ++id) {
        expect_equal(try_receive(srq, owner, id), 0, "ibv_post_srq_recv");
    }
}

ibv_srq_attr query(const Srq& srq) {
    ibv_srq_attr attributes{};
    expect_equal(ibv_query_srq(srq.get(), &attributes), 0, "ibv_query_srq");
    return attributes;
}

int try_modify(const Srq& srq, int mask, uint32_t value) {
    ibv_srq_attr attributes{.max_wr = value, .max_sge = 0, .srq_limit = value};
    return ibv_modify_srq(srq.get(), &attributes, mask);
}

// Two senders, each connected to a QP of one SRQ.
struct Sharing {
    explicit Sharing(const DeviceNames& devices)
        : senders{End(devices.requester, {}, 1), End(devices.requester, {}, 2)},
          owner(devices.responder, {}, 3) {
        ibv_srq_init_attr attributes{.srq_context = nullptr, .attr = {kDepth, 1, 0}};
        srq.reset(ibv_create_srq(owner.device.pd.get(), &attributes));
        expect_call(srq != nullptr, "ibv_create_srq");
        for (size_t index = 0; index < qps.size(); ++index) {
            ibv_qp_cap capacity = owner.capacity;
            qps[index] = make_qp(owner.device.pd, owner.send_cq, owner.receive_cq, capacity,
                                 IBV_QPT_RC, srq.get());
            connect(qps[index], owner.link, senders[index].address());
            connect(senders[index].qp, owner.link, address_of(qps[index], owner.link));
        }
    }

    // The senders take turns.
    void deliver(uint64_t first, uint64_t count) const {
        for (uint64_t id = first; id < first + count; ++id) {
            const End& sender = senders[id % 2];
            sender.run({IBV_WR_SEND, slot(sender, id)});
            const ibv_wc completion = expect_completion(owner.receive_cq, id, IBV_WC_SUCCESS);
            expect_equal(completion.qp_num, qps[id % 2]->qp_num, "qp_num");
            expect_bytes(slot(owner, id).bytes, slot(sender, id).bytes);
        }
    }

    std::array<End, 2> senders;
    End owner;
    Srq srq;
    std::array<Qp, 2> qps;
};

void srq_serves_its_qps_in_order_and_fills_up(const DeviceNames& devices) {
    const Sharing shared(devices);
    const uint32_t depth = query(shared.srq).max_wr;
    receive(shared.srq, shared.owner, 0, depth);
    expect_equal(try_receive(shared.srq, shared.owner, depth), ENOMEM, "posting to a full SRQ");
    shared.deliver(0, depth);
    receive(shared.srq, shared.owner, depth, 1);
    shared.deliver(depth, 1);
}

void qp_with_an_srq_takes_no_receives_and_keeps_it_busy(const DeviceNames& devices) {
    const Sharing shared(devices);
    ibv_recv_wr request{};
    ibv_recv_wr* refused = nullptr;
    expect_equal(ibv_post_recv(shared.qps[0].get(), &request, &refused), EINVAL, "ibv_post_recv");
    expect_equal(ibv_destroy_srq(shared.srq.get()), EBUSY, "destroying a QP's SRQ");
}

void srq_limit_gives_one_event_and_disarms(const DeviceNames& devices) {
    constexpr uint32_t kLimit = 3;
    const Sharing shared(devices);
    const Device& device = shared.owner.device;
    receive(shared.srq, shared.owner, 0, kDepth);
    expect_equal(try_modify(shared.srq, IBV_SRQ_LIMIT, query(shared.srq).max_wr + 1), EINVAL,
                 "a limit over the depth");
    expect_equal(try_modify(shared.srq, IBV_SRQ_LIMIT, kLimit), 0, "ibv_modify_srq");
    shared.deliver(0, kDepth - kLimit);
    expect_no_async_event(device);
    expect_equal(query(shared.srq).srq_limit, kLimit, "the armed limit");
    shared.deliver(kDepth - kLimit, kLimit);
    expect_async_event(device, IBV_EVENT_SRQ_LIMIT_REACHED, shared.srq.get());
    expect_no_async_event(device);
    expect_equal(query(shared.srq).srq_limit, 0, "the limit after its event");
}

void resized_srq_keeps_its_receives(const DeviceNames& devices) {
    const Sharing shared(devices);
    receive(shared.srq, shared.owner, 0, kDepth);
    shared.deliver(0, 3);
    receive(shared.srq, shared.owner, kDepth, 3);
    expect_equal(try_modify(shared.srq, IBV_SRQ_MAX_WR, 2), EINVAL, "too small a size");
    expect_equal(try_modify(shared.srq, IBV_SRQ_MAX_WR, 4 * kDepth), 0, "growing");
    expect(query(shared.srq).max_wr >= 4 * kDepth, "the new depth");
    receive(shared.srq, shared.owner, kDepth + 3, 3 * kDepth);
    shared.deliver(3, (4 * kDepth) - 2);
    expect_equal(try_modify(shared.srq, IBV_SRQ_MAX_WR, 2), 0, "shrinking");
    shared.deliver((4 * kDepth) + 1, 2);
}

void failed_qp_reports_its_last_wqe_and_leaves_the_srq_alone(const DeviceNames& devices) {
    const Sharing shared(devices);
    receive(shared.srq, shared.owner, 0, 1);
    modify(shared.qps[1], to_state(IBV_QPS_ERR));
    expect_async_event(shared.owner.device, IBV_EVENT_QP_LAST_WQE_REACHED, shared.qps[1].get());
    shared.deliver(0, 1);
}

void access_error_at_a_qp_with_an_srq_reports_its_last_wqe(const DeviceNames& devices) {
    const Sharing shared(devices);
    const End& sender = shared.senders[0];
    Region target = shared.owner.message();
    target.rkey ^= 1;
    sender.run({IBV_WR_RDMA_WRITE, sender.message(), target}, IBV_WC_REM_ACCESS_ERR);
    expect_async_event(shared.owner.device, IBV_EVENT_QP_LAST_WQE_REACHED, shared.qps[0].get());
}

ibv_xrcd* try_open_domain(const Device& device, int fd, int flags) {
    ibv_xrcd_init_attr attributes{IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS, fd, flags};
    return ibv_open_xrcd(device.context.get(), &attributes);
}

// A context of its own with an XRC SRQ, as each process of a node would have.
struct Member {
    Member(const char* device_name, int fd, uint64_t seed)
        : end(device_name, {}, seed), domain(try_open_domain(end.device, fd, O_CREAT)) {
        expect_call(domain != nullptr, "ibv_open_xrcd");
        ibv_srq_init_attr_ex attributes{};
        attributes.attr = {kDepth, 1, 0};
        attributes.comp_mask = IBV_SRQ_INIT_ATTR_TYPE | IBV_SRQ_INIT_ATTR_PD |
                               IBV_SRQ_INIT_ATTR_XRCD | IBV_SRQ_INIT_ATTR_CQ;
        attributes.srq_type = IBV_SRQT_XRC;
        attributes.pd = end.device.pd.get();
        attributes.xrcd = domain.get();
        attributes.cq = end.receive_cq.get();
        srq.reset(ibv_create_srq_ex(end.device.context.get(), &attributes));
        expect_call(srq != nullptr, "ibv_create_srq_ex");
    }

    Qp accept(const End& sender) const {
        ibv_qp_init_attr_ex attributes{};
        attributes.qp_type = IBV_QPT_XRC_RECV;
        attributes.comp_mask = IBV_QP_INIT_ATTR_XRCD;
        attributes.xrcd = domain.get();
        Qp qp(ibv_create_qp_ex(end.device.context.get(), &attributes));
        expect_call(qp != nullptr, "ibv_create_qp_ex");
        connect(qp, end.link, sender.address());
        connect(sender.qp, sender.link, address_of(qp, end.link));
        return qp;
    }

    Qp try_open_qp(uint32_t number) const {
        ibv_qp_open_attr attributes{
            IBV_QP_OPEN_ATTR_NUM | IBV_QP_OPEN_ATTR_XRCD | IBV_QP_OPEN_ATTR_TYPE, number,
            domain.get(), nullptr, IBV_QPT_XRC_RECV};
        return Qp(ibv_open_qp(end.device.context.get(), &attributes));
    }

    Work addressed(Work work) const {
        expect_equal(ibv_get_srq_num(srq.get(), &work.request.qp_type.xrc.remote_srqn), 0,
                     "ibv_get_srq_num");
        return work;
    }

    void expect_reachable(const End& sender, uint64_t id) const {
        receive(srq, end, id, 1);
        sender.run(addressed({IBV_WR_SEND, slot(sender, id)}));
        expect_completion(end.receive_cq, id, IBV_WC_SUCCESS);
        expect_bytes(slot(end, id).bytes, slot(sender, id).bytes);
    }

    End end;
    Xrcd domain;
    Srq srq;
};

void one_xrc_connection_reaches_every_srq_of_its_domain(const DeviceNames& devices) {
    const Descriptor file = temporary_file(0);
    const End sender(devices.requester, setup_for(IBV_QPT_XRC_SEND), 1);
    const Member first(devices.responder, file.get(), 2);
    const Member second(devices.responder, file.get(), 3);
    const Qp receiver = first.accept(sender);
    first.expect_reachable(sender, 1);
    second.expect_reachable(sender, 2);

    // The SRQ's PD decides which keys count.
    sender.run(second.addressed({IBV_WR_RDMA_READ, sender.whole(), second.end.whole()}));
    expect_bytes(sender.whole().bytes, second.end.whole().bytes);
    sender.run(first.addressed({IBV_WR_RDMA_READ, sender.whole(), second.end.whole()}),
               IBV_WC_REM_ACCESS_ERR);
}

void xrc_qp_lives_while_another_context_has_it_open(const DeviceNames& devices) {
    const Descriptor file = temporary_file(0);
    const End sender(devices.requester, setup_for(IBV_QPT_XRC_SEND), 1);
    const Member heir(devices.responder, file.get(), 2);
    Qp opened;
    {
        const Member creator(devices.responder, file.get(), 3);
        opened = heir.try_open_qp(creator.accept(sender)->qp_num);
        expect_call(opened != nullptr, "ibv_open_qp");
    }
    heir.expect_reachable(sender, 1);
    const uint32_t number = opened->qp_num;
    opened.reset();
    expect(heir.try_open_qp(number) == nullptr, "the QP to have gone with its last handle");
}

void xrc_domains_are_apart(const DeviceNames& devices) {
    const End sender(devices.requester, setup_for(IBV_QPT_XRC_SEND), 1);
    const Member member(devices.responder, -1, 2);
    const Member stranger(devices.responder, -1, 3);
    const Qp receiver = member.accept(sender);
    expect(stranger.try_open_qp(receiver->qp_num) == nullptr, "ibv_open_qp to be refused");
    receive(stranger.srq, stranger.end, 0, 1);
    sender.post(stranger.addressed({IBV_WR_SEND, sender.message()}));
    expect(next_completion(sender.send_cq).status != IBV_WC_SUCCESS, "the SEND to fail");
    expect_no_completion(stranger.end.receive_cq);
}

void xrc_domain_follows_its_open_flags(const DeviceNames& devices) {
    const Descriptor file = temporary_file(0);
    const Device device(devices.responder);
    expect(try_open_domain(device, file.get(), 0) == nullptr, "no domain without O_CREAT");
    const Member member(devices.responder, file.get(), 1);
    expect(try_open_domain(device, file.get(), O_CREAT | O_EXCL) == nullptr, "O_EXCL to refuse");
    expect(Xrcd(try_open_domain(device, file.get(), 0)) != nullptr, "the domain to be found");
    expect_equal(ibv_close_xrcd(member.domain.get()), EBUSY, "closing an SRQ's domain");
}

constexpr std::array kSharedQueueCases = {
    NAMED_CASE(srq_serves_its_qps_in_order_and_fills_up),
    NAMED_CASE(qp_with_an_srq_takes_no_receives_and_keeps_it_busy),
    NAMED_CASE(srq_limit_gives_one_event_and_disarms),
    NAMED_CASE(resized_srq_keeps_its_receives),
    NAMED_CASE(failed_qp_reports_its_last_wqe_and_leaves_the_srq_alone),
    NAMED_CASE(access_error_at_a_qp_with_an_srq_reports_its_last_wqe),
    NAMED_CASE(one_xrc_connection_reaches_every_srq_of_its_domain),
    NAMED_CASE(xrc_qp_lives_while_another_context_has_it_open),
    NAMED_CASE(xrc_domains_are_apart),
    NAMED_CASE(xrc_domain_follows_its_open_flags),
};

}  // namespace

Cases shared_queue_cases() {
    return kSharedQueueCases;
}

}  // namespace programs
