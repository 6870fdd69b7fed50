// The wire's side of a QP: its path, its sequence numbers and its retry state.
#pragma once

#include <memory>
#include <optional>

#include "base/growing_ring.h"
#include "base/pacer.h"
#include "cc/controller.h"
#include "delivery/delivery.h"
#include "transport/multiplexing.h"
#include "wire/headers.h"
#include "wire/psn.h"
#include "wire/route.h"

namespace ronic::transport {

// Shared by the requester, which moves the cursor on, and the completer, which moves it back.
//
//   unacked_psn <= next_psn <= sent_psn <= assigned_psn
struct RequestState : delivery::Cursor {
    wire::Psn assigned_psn = 0;    // Where the next new WQE starts.
    uint64_t bytes_in_flight = 0;  // These two count what lies behind the cursor.
    uint8_t reads_in_flight = 0;
    uint8_t unasked_packets = 0;  // Those just behind the cursor, after the latest with AckReq.
    uint32_t next_wqe = 0;        // That which has next_psn.

    uint8_t retries = 0;  // These three count from the last progress.
    uint8_t timeouts = 0;
    uint8_t rnr_retries = 0;
    bool blocked = false;     // It has work, but only an answer or a timer lets it go on.
    bool recovering = false;  // It went back for unacked_psn, so more news of that gap is stale.
    Instant timeout_at = kNever;
    Instant rnr_wait_until = kNever;
    // A payload before this could not be read. Until it is known which, each run has one WQE.
    wire::Psn unreadable_before = 0;

    bool in_rnr_wait() const { return rnr_wait_until != kNever; }
};

// A READ or atomic that was accepted: what is left to send of it, and what a duplicate needs.
struct Reply {
    wire::Psn first_psn = 0;
    uint32_t packets = 0;
    uint32_t msn = 0;
    uint32_t xrc_srq = 0;  // Whose protection domain an XRC READ is in.
    bool atomic = false;
    bool answered = false;  // Its last packet has been sent at least once.
    bool excerpt = false;   // A copy that repeats a part, beside the reply itself.

    // The run that the latest request asked for: a retried READ starts part of the way in.
    uint32_t run_start = 0;
    uint32_t run_packets = 0;
    uint32_t run_sent = 0;
    wire::Reth source;
    uint64_t atomic_result = 0;

    bool pending() const { return run_sent < run_packets; }
    wire::Psn next_psn() const { return first_psn + run_start + run_sent; }
};

// The ACK or NAK that is to follow the pending replies.
struct OwedAck {
    uint8_t syndrome = 0;
    wire::Psn psn = 0;
};

struct ResponseState {
    wire::Psn expected_psn = 0;
    uint32_t msn = 0;
    bool established = false;
    bool nak_sent = false;  // Until expected_psn arrives, later packets are dropped in silence.
    bool closing = false;   // The owed NAK is fatal; the QP fails once it is sent.

    // The message in progress: wire::kSend, wire::kWrite or zero.
    uint16_t message = 0;
    uint32_t received = 0;
    wire::Reth destination;
    uint32_t xrc_srq = 0;

    std::optional<OwedAck> owed_ack;
    // After an RNR NAK in real time, it looks for a receive now and then.
    wire::Psn not_ready_psn = -1;
    Instant not_ready_since{};
    Instant look_again_at = kNever;
    cc::CnpLimit cnps;  // For a connection that has no controller.

    // The replies to the latest max_dest_rd_atomic READs and atomics are remembered. Those from
    // next_reply on may be pending.
    uint32_t remembered = 0;
    GrowingRing<Reply> replies;
    uint64_t next_reply = 0;
    uint64_t reply_count = 0;
    uint64_t unreadable_before = 0;  // As for requests, by a reply's index.
    // The PSNs of the latest unbroken run of them.
    wire::Psn replies_start = 0;
    wire::Psn replies_end = 0;

    Reply& reply(uint64_t index) { return replies[index]; }
    bool replying() const { return next_reply != reply_count; }
};

struct Connection {
    wire::Route route;
    wire::IpAddress peer;
    std::shared_ptr<cc::Controller> controller;    // May be null.
    std::unique_ptr<Membership> membership;        // Null unless the QP is multiplexed.
    std::shared_ptr<delivery::Delivery> delivery;  // Of a reliable QP, from RTR on.
    uint8_t note_tag = 0;
    uint8_t priority = 0;
    uint8_t request_priority = 0;  // Under global priorities, of the requests under way.
    bool delivery_sends = false;   // Delivery::has_part_in_sending(), until the QP fails.
    Pacer rate_limit{BitRate{}};
    bool replies_first = false;  // Replies and requests take turns to go first.
    RequestState request;
    ResponseState response;

    // Whether the peer is known to take this QP's packets out of order.
    bool tolerates_reordering() const { return delivery_sends && delivery->peer_takes_any_order(); }

    bool window_full() const {
        return controller && request.bytes_in_flight >= controller->allowance().window_bytes;
    }

    // No packet starts before this.
    Instant not_before() const {
        const Instant limit = rate_limit.free_at();
        return controller ? std::max(limit, controller->allowance().not_before) : limit;
    }
};

}  // namespace ronic::transport
