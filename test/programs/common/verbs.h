// Owners for libibverbs objects, and the steps that connect a QP. Each call succeeds or fails the
// program, so a test that expects a refusal calls libibverbs itself.
#pragma once

#include <infiniband/verbs.h>

#include <cstdint>
#include <memory>

#include "common/expect.h"
#include "common/memory.h"

namespace programs {

constexpr uint8_t kPort = 1;
constexpr uint32_t kPsnMask = 0xffffff;
constexpr uint32_t kQkey = 0x11223344;
constexpr uint32_t kGrhBytes = sizeof(ibv_grh);
constexpr uint8_t kRnrRetryForever = 7;
constexpr unsigned kFullAccess = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE |
                                 IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC;

struct Destroy {
    void operator()(ibv_context* context) const;
    void operator()(ibv_pd* pd) const;
    void operator()(ibv_mr* mr) const;
    void operator()(ibv_comp_channel* channel) const;
    void operator()(ibv_cq* cq) const;
    void operator()(ibv_qp* qp) const;
    void operator()(ibv_srq* srq) const;
    void operator()(ibv_ah* ah) const;
    void operator()(ibv_mw* mw) const;
    void operator()(ibv_xrcd* xrcd) const;
};

using Context = std::unique_ptr<ibv_context, Destroy>;
using Pd = std::unique_ptr<ibv_pd, Destroy>;
using Mr = std::unique_ptr<ibv_mr, Destroy>;
using Channel = std::unique_ptr<ibv_comp_channel, Destroy>;
using Cq = std::unique_ptr<ibv_cq, Destroy>;
using Qp = std::unique_ptr<ibv_qp, Destroy>;
using Srq = std::unique_ptr<ibv_srq, Destroy>;
using Ah = std::unique_ptr<ibv_ah, Destroy>;
using Mw = std::unique_ptr<ibv_mw, Destroy>;
using Xrcd = std::unique_ptr<ibv_xrcd, Destroy>;

// An open device with one protection domain.
struct Device {
    explicit Device(const char* name);

    Context context;
    Pd pd;
    ibv_device_attr limits{};
    ibv_port_attr port{};
};

Pd make_pd(const Context& context);
Mr make_mr(const Pd& pd, Bytes bytes, unsigned access = kFullAccess);
Channel make_channel(const Context& context);
Cq make_cq(const Context& context, int entries, ibv_comp_channel* channel = nullptr);

// Updates `capacity` to what was granted.
Qp make_qp(const Pd& pd, const Cq& send_cq, const Cq& receive_cq, ibv_qp_cap& capacity,
           ibv_qp_type type = IBV_QPT_RC, ibv_srq* srq = nullptr);

// One end's choices for a connection.
struct Link {
    uint8_t gid_index = 1;
    ibv_mtu mtu = IBV_MTU_1024;
    uint32_t first_psn = 0;
    unsigned access = kFullAccess;
    uint8_t reads_in_flight = 4;
    uint8_t ack_timeout = 17;  // 4.096 us * 2^17 = 0.5 s, which a busy machine does not reach.
    uint8_t retry_count = 7;
    uint8_t rnr_retry = kRnrRetryForever;
    uint8_t min_rnr_timer = 12;  // 0.64 ms
};

// What one end must know of the other.
struct QpAddress {
    ibv_gid gid;
    uint32_t qp_number;
    uint32_t first_psn;
};

// The arguments of one ibv_modify_qp.
struct Transition {
    ibv_qp_attr attributes;
    int mask;
};

QpAddress address_of(const Qp& qp, const Link& link);
Transition to_init(const Link& link);
Transition to_rtr(const Link& link, const QpAddress& peer);
Transition to_rts(const Link& link);
Transition to_state(ibv_qp_state state);

// Returns what ibv_modify_qp does.
int try_modify(const Qp& qp, Transition transition);
void modify(const Qp& qp, const Transition& transition, Where where = Where::current());

Ah make_ah(const Pd& pd, const Link& link, const ibv_gid& destination);

// From RESET to RTS, or as far and with as much as the QP's type needs.
void connect(const Qp& qp, const Link& link, const QpAddress& peer);

ibv_qp_attr query(const Qp& qp, int mask);
ibv_qp_state state_of(const Qp& qp);

// Returns whether there was a completion.
bool poll_one(const Cq& cq, ibv_wc& completion);

constexpr uint32_t bytes_of(ibv_mtu mtu) {
    return 128U << mtu;
}

}  // namespace programs
