// A QP's context: the program's queues, and the connection that serves them.
#pragma once

#include "base/timer_wheel.h"
#include "hostif/commands.h"
#include "memory/key_table.h"
#include "sched/messages.h"
#include "transport/completion_queue.h"
#include "transport/connection.h"
#include "transport/receive_queue.h"
#include "transport/send_queue.h"

namespace ronic::transport {

// The lists in which a QP waits for the end of a burst.
struct OwesAck;
struct NeedsWake;
struct LostCompletion;

// RNR NAKs are counted by QP too, since they point at one receiver that is too slow.
struct QpCounters {
    uint64_t rnr_naks_sent = 0;
    uint64_t rnr_naks_received = 0;
};

// What a QP is made with and keeps for life.
struct QpParts {
    memory::Domain domain{};
    bool signal_all = false;
    hostif::WorkRing send_ring;
    hostif::WorkRing receive_ring;
    CompletionQueue* send_cq = nullptr;
    CompletionQueue* receive_cq = nullptr;
    EventSource events;
};

struct QueuePair : Timer, ListNode<OwesAck>, ListNode<NeedsWake>, ListNode<LostCompletion> {
    QueuePair(sched::QpRef identity, const QpParts& parts)
        : ref(identity),
          domain(parts.domain),
          signal_all(parts.signal_all),
          send_cq(parts.send_cq),
          receive_cq(parts.receive_cq),
          send_queue(parts.send_ring),
          receive_queue(parts.receive_ring),
          events(parts.events) {
        receive.sges.reserve(receive_queue.max_sges());
    }

    ibv_qp_state state() const { return static_cast<ibv_qp_state>(attributes.state); }
    bool failed() const { return state() == IBV_QPS_ERR; }
    uint32_t mtu() const { return attributes.mtu; }

    sched::QpRef ref;
    memory::Domain domain;
    bool signal_all;
    hostif::QpAttributes attributes;
    CompletionQueue* send_cq;
    CompletionQueue* receive_cq;
    SendQueue send_queue;
    ReceiveQueue receive_queue;
    ReceiveWork receive;
    Connection connection;
    EventSource events;
    QpCounters counters;
};

}  // namespace ronic::transport
