// The channels between one NIC's stages.
//
//   doorbell -> scheduler --grants--> cache -> transport -> tx -> port
//                   ^                   ^          |         |
//                   |       port -> rx -+          |         +-> rx (loopback)
//                   +------- reports, wakes -------+         +-> scheduler (credits)
//
//   rx -> agents -> tx        rx --pauses--> tx
#pragma once

#include "dataplane/channel.h"
#include "sched/messages.h"
#include "transport/outbox.h"
#include "wire/frame.h"
#include "wire/pause.h"

namespace ronic::nic {

// A frame that rx has checked.
struct Incoming {
    dataplane::Packet packet;
    wire::Frame frame;
};

// From rx: what the link has asked of us, or what tx is to ask of the link.
struct PauseNews {
    wire::Pause pause;
    bool to_send = false;
};

struct Channels {
    static constexpr size_t kDepth = 2 * dataplane::kBurst;
    static constexpr size_t kAgentDepth = 256;

    // Every grant, report and credit message stands for at least one credit, so a channel as deep
    // as there are credits cannot fill.
    Channels(uint32_t credit_limit, bool through_cache)
        : grants(credit_limit),
          cached_grants(credit_limit),
          reports(credit_limit),
          credits(credit_limit),
          outgoing(credit_limit + transport::Outbox::kAckRoom),
          transport_grants(through_cache ? cached_grants : grants),
          transport_incoming(through_cache ? cached_incoming : incoming) {}

    dataplane::Channel<sched::Doorbell> doorbells{kDepth};
    dataplane::Channel<sched::Grant> grants;
    dataplane::Channel<sched::Grant> cached_grants;
    dataplane::Channel<sched::Report> reports;
    dataplane::Channel<sched::Wake> wakes{kDepth};
    dataplane::Channel<uint32_t> credits;
    dataplane::Channel<transport::Outgoing> outgoing;
    dataplane::Channel<dataplane::Packet> loopback{kDepth};
    dataplane::Channel<dataplane::Packet> to_agents{kAgentDepth};
    dataplane::Channel<dataplane::Packet> from_agents{kAgentDepth};
    dataplane::Channel<PauseNews> pauses{kDepth};
    dataplane::Channel<Incoming> incoming{kDepth};
    dataplane::Channel<Incoming> cached_incoming{kDepth};

    // What the transport reads. A cache that delays nothing is passed by.
    dataplane::Channel<sched::Grant>& transport_grants;
    dataplane::Channel<Incoming>& transport_incoming;
    bool passes_cache_by() const { return &transport_grants == &grants; }
};

}  // namespace ronic::nic
