// QP multiplexing: many logical QPs to one peer share a few physical contexts.
//
// A context has the path, with its UDP source port, and the congestion controller with its pacing
// and timers. A logical QP keeps its queues, its PSNs and its access rights, so nothing that
// happens to it can reach another, and its frames are standard.
#pragma once

#include <map>
#include <memory>

#include "base/fifo.h"
#include "base/slot_table.h"
#include "cc/controller.h"
#include "wire/psn.h"
#include "wire/route.h"

namespace ronic::transport {

struct MultiplexingConfig;
struct QueuePair;

struct PhysicalContext {
    uint32_t number = 0;  // Small, and used again once the context has gone.
    uint32_t qps = 0;
    std::shared_ptr<cc::Controller> controller;  // May be null.
    // Of all its QPs, the one whose timer keeps the controller's deadline.
    const QueuePair* timekeeper = nullptr;

    // The controller sees one sequence of packets, whichever QPs they are of.
    cc::Sequence next = 0;
    cc::Sequence acknowledged = 0;
};

class PhysicalContexts {
public:
    // QPs share a context only if all of this is the same.
    struct Key {
        wire::IpAddress source;
        wire::IpAddress destination;
        uint8_t traffic_class = 0;
        uint8_t hop_limit = 0;
        uint8_t priority = 0;
        uint32_t index = 0;  // Among the contexts to that peer.

        auto operator<=>(const Key&) const = default;
    };

    PhysicalContext& join(const Key& key);
    void leave(const Key& key);
    // The next QP of each to ask for a controller makes a new one.
    void drop_controllers();

private:
    std::map<Key, PhysicalContext> contexts_;
    SlotAllocator numbers_{0, UINT32_MAX};
};

// A logical QP's place in its context. It is made and ended on the transport's thread.
class Membership {
public:
    // It changes `path` to the context's.
    Membership(PhysicalContexts& contexts, const MultiplexingConfig& config, const QueuePair& qp,
               wire::Path& path, uint8_t priority);
    Membership(const Membership&) = delete;
    Membership& operator=(const Membership&) = delete;
    ~Membership() { contexts_.leave(key_); }

    PhysicalContext& context() const { return context_; }

    // These two turn the QP's PSNs into the controller's sequence. A context has one path, so an
    // ACK for one QP also tells that the other QPs' earlier packets have left the network.
    cc::Sequence on_sent(wire::Psn psn);
    cc::Ack on_ack(wire::Psn unacked, cc::Note note);

private:
    struct Unanswered {
        wire::Psn psn = 0;
        cc::Sequence sequence = 0;
    };

    PhysicalContexts& contexts_;
    PhysicalContexts::Key key_;
    PhysicalContext& context_;
    Fifo<Unanswered> unanswered_;
};

}  // namespace ronic::transport
