#include "common/verbs.h"

#include <cstring>

namespace programs {
namespace {

constexpr uint8_t kHopLimit = 64;

Context open_device(const char* name) {
    const std::unique_ptr<ibv_device*, decltype(&ibv_free_device_list)> list(
        ibv_get_device_list(nullptr), ibv_free_device_list);
    expect_call(list != nullptr, "ibv_get_device_list");
    for (ibv_device** device = list.get(); *device != nullptr; ++device) {
        if (std::strcmp(ibv_get_device_name(*device), name) == 0) {
            Context context(ibv_open_device(*device));
            expect_call(context != nullptr, "ibv_open_device");
            return context;
        }
    }
    fail("there is no device named %s", name);
}

ibv_ah_attr path_to(const Link& link, const ibv_gid& destination) {
    ibv_ah_attr path{};
    path.is_global = 1;
    path.port_num = kPort;
    path.grh.dgid = destination;
    path.grh.sgid_index = link.gid_index;
    path.grh.hop_limit = kHopLimit;
    return path;
}

// Leaves out of one of RC's transitions what another type does not have.
Transition for_type(ibv_qp_type type, Transition transition) {
    constexpr int kOfResponders = IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER;
    constexpr int kOfRequesters =
        IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC;
    if (type == IBV_QPT_UD) {
        transition.attributes.qkey = kQkey;
        transition.mask &= IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_SQ_PSN;
        transition.mask |= transition.attributes.qp_state == IBV_QPS_INIT ? IBV_QP_QKEY : 0;
    } else if (type == IBV_QPT_UC) {
        transition.mask &= ~(kOfResponders | kOfRequesters);
    } else if (type == IBV_QPT_XRC_SEND) {
        transition.mask &= ~kOfResponders;
    }
    return transition;
}

}  // namespace

void Destroy::operator()(ibv_context* context) const {
    expect_equal(ibv_close_device(context), 0, "ibv_close_device");
}

void Destroy::operator()(ibv_pd* pd) const {
    expect_equal(ibv_dealloc_pd(pd), 0, "ibv_dealloc_pd");
}

void Destroy::operator()(ibv_mr* mr) const {
    expect_equal(ibv_dereg_mr(mr), 0, "ibv_dereg_mr");
}

void Destroy::operator()(ibv_comp_channel* channel) const {
    expect_equal(ibv_destroy_comp_channel(channel), 0, "ibv_destroy_comp_channel");
}

void Destroy::operator()(ibv_cq* cq) const {
    expect_equal(ibv_destroy_cq(cq), 0, "ibv_destroy_cq");
}

void Destroy::operator()(ibv_qp* qp) const {
    expect_equal(ibv_destroy_qp(qp), 0, "ibv_destroy_qp");
}

void Destroy::operator()(ibv_srq* srq) const {
    expect_equal(ibv_destroy_srq(srq), 0, "ibv_destroy_srq");
}

void Destroy::operator()(ibv_ah* ah) const {
    expect_equal(ibv_destroy_ah(ah), 0, "ibv_destroy_ah");
}

void Destroy::operator()(ibv_mw* mw) const {
    expect_equal(ibv_dealloc_mw(mw), 0, "ibv_dealloc_mw");
}

void Destroy::operator()(ibv_xrcd* xrcd) const {
    expect_equal(ibv_close_xrcd(xrcd), 0, "ibv_close_xrcd");
}

Device::Device(const char* name) : context(open_device(name)), pd(make_pd(context)) {
    expect_equal(ibv_query_device(context.get(), &limits), 0, "ibv_query_device");
    expect_equal(ibv_query_port(context.get(), kPort, &port), 0, "ibv_query_port");
}

Pd make_pd(const Context& context) {
    Pd pd(ibv_alloc_pd(context.get()));
    expect_call(pd != nullptr, "ibv_alloc_pd");
    return pd;
}

Mr make_mr(const Pd& pd, Bytes bytes, unsigned access) {
    Mr mr(ibv_reg_mr(pd.get(), bytes.data(), bytes.size(), access));
    expect_call(mr != nullptr, "ibv_reg_mr");
    return mr;
}

Channel make_channel(const Context& context) {
    Channel channel(ibv_create_comp_channel(context.get()));
    expect_call(channel != nullptr, "ibv_create_comp_channel");
    return channel;
}

Cq make_cq(const Context& context, int entries, ibv_comp_channel* channel) {
    Cq cq(ibv_create_cq(context.get(), entries, nullptr, channel, 0));
    expect_call(cq != nullptr, "ibv_create_cq");
    return cq;
}

Qp make_qp(const Pd& pd, const Cq& send_cq, const Cq& receive_cq, ibv_qp_cap& capacity,
           ibv_qp_type type, ibv_srq* srq) {
    ibv_qp_init_attr attributes{};
    attributes.srq = srq;
    attributes.send_cq = send_cq.get();
    attributes.recv_cq = receive_cq.get();
    attributes.cap = capacity;
    attributes.qp_type = type;
    Qp qp(ibv_create_qp(pd.get(), &attributes));
    expect_call(qp != nullptr, "ibv_create_qp");
    capacity = attributes.cap;
    return qp;
}

QpAddress address_of(const Qp& qp, const Link& link) {
    QpAddress address{.gid = {}, .qp_number = qp->qp_num, .first_psn = link.first_psn};
    expect_call(ibv_query_gid(qp->context, kPort, link.gid_index, &address.gid) == 0,
                "ibv_query_gid");
    return address;
}

Transition to_state(ibv_qp_state state) {
    Transition transition{};
    transition.attributes.qp_state = state;
    transition.mask = IBV_QP_STATE;
    return transition;
}

Transition to_init(const Link& link) {
    auto [attributes, mask] = to_state(IBV_QPS_INIT);
    attributes.port_num = kPort;
    attributes.qp_access_flags = link.access;
    return {attributes, mask | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS};
}

Transition to_rtr(const Link& link, const QpAddress& peer) {
    auto [attributes, mask] = to_state(IBV_QPS_RTR);
    attributes.path_mtu = link.mtu;
    attributes.dest_qp_num = peer.qp_number;
    attributes.rq_psn = peer.first_psn;
    attributes.max_dest_rd_atomic = link.reads_in_flight;
    attributes.min_rnr_timer = link.min_rnr_timer;
    attributes.ah_attr = path_to(link, peer.gid);
    return {attributes, mask | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
                            IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER};
}

Transition to_rts(const Link& link) {
    auto [attributes, mask] = to_state(IBV_QPS_RTS);
    attributes.sq_psn = link.first_psn;
    attributes.timeout = link.ack_timeout;
    attributes.retry_cnt = link.retry_count;
    attributes.rnr_retry = link.rnr_retry;
    attributes.max_rd_atomic = link.reads_in_flight;
    return {attributes, mask | IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT |
                            IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC};
}

int try_modify(const Qp& qp, Transition transition) {
    return ibv_modify_qp(qp.get(), &transition.attributes, transition.mask);
}

void modify(const Qp& qp, const Transition& transition, Where where) {
    expect_equal(try_modify(qp, transition), 0, "ibv_modify_qp", where);
}

Ah make_ah(const Pd& pd, const Link& link, const ibv_gid& destination) {
    ibv_ah_attr path = path_to(link, destination);
    Ah ah(ibv_create_ah(pd.get(), &path));
    expect_call(ah != nullptr, "ibv_create_ah");
    return ah;
}

void connect(const Qp& qp, const Link& link, const QpAddress& peer) {
    modify(qp, for_type(qp->qp_type, to_init(link)));
    modify(qp, for_type(qp->qp_type, to_rtr(link, peer)));
    if (qp->qp_type != IBV_QPT_XRC_RECV) {
        modify(qp, for_type(qp->qp_type, to_rts(link)));
    }
}

ibv_qp_attr query(const Qp& qp, int mask) {
    ibv_qp_attr attributes{};
    ibv_qp_init_attr creation{};
    expect_equal(ibv_query_qp(qp.get(), &attributes, mask, &creation), 0, "ibv_query_qp");
    return attributes;
}

ibv_qp_state state_of(const Qp& qp) {
    return query(qp, IBV_QP_STATE).qp_state;
}

bool poll_one(const Cq& cq, ibv_wc& completion) {
    const int count = ibv_poll_cq(cq.get(), 1, &completion);
    expect(count >= 0, "ibv_poll_cq to succeed");
    return count > 0;
}

}  // namespace programs
