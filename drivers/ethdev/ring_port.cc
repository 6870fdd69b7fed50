#include "drivers/ethdev/ring_port.h"

#include <rte_errno.h>
#include <rte_eth_ring.h>

#include <algorithm>
#include <vector>

#include "base/check.h"
#include "drivers/ethdev/device.h"
#include "drivers/ethdev/queue_set.h"

namespace ronic::ethdev {
namespace {

// One direction of a link: a ring for each queue.
using Rings = std::vector<std::shared_ptr<rte_ring>>;

Rings make_rings(const std::string& name, uint16_t count) {
    Rings rings;
    for (uint16_t queue = 0; queue < count; ++queue) {
        rte_ring* ring = rte_ring_create((name + std::to_string(queue)).c_str(), kRingSlots,
                                         SOCKET_ID_ANY, RING_F_SP_ENQ | RING_F_SC_DEQ);
        require(ring != nullptr, rte_errno, "making a ring");
        rings.emplace_back(ring, rte_ring_free);
    }
    return rings;
}

std::vector<rte_ring*> plain_pointers(const Rings& rings) {
    std::vector<rte_ring*> pointers(rings.size());
    std::ranges::transform(rings, pointers.begin(), [](const auto& ring) { return ring.get(); });
    return pointers;
}

uint16_t probe(const Rings& in, const Rings& out) {
    const int id = rte_eth_from_rings(in.front()->name, plain_pointers(in).data(), in.size(),
                                      plain_pointers(out).data(), out.size(), SOCKET_ID_ANY);
    require(id >= 0, rte_errno, "making a ring port");
    return id;
}

// One end of a link.
class RingEnd {
public:
    RingEnd(Rings in, Rings out, const MbufPool& pool)
        : in_(std::move(in)), out_(std::move(out)), device_(probe(in_, out_)) {
        device_.configure(pool, {.queues = static_cast<uint16_t>(in_.size())});
        device_.start();
    }

    const Device& device() const { return device_; }

private:
    Rings in_;
    Rings out_;
    Device device_;
};

class RingQueue : public dataplane::Port {
public:
    RingQueue(uint16_t index, std::shared_ptr<const RingEnd> end)
        : end_(std::move(end)), index_(index) {}

    void set_peer(const Port& peer) { peer_ = &peer; }

    size_t receive(std::span<dataplane::Packet> packets, Instant /*now*/) final {
        return end_->device().receive(packets, index_);
    }

    size_t send(std::span<const dataplane::Packet> packets, Instant /*now*/) final {
        const size_t sent = end_->device().send(packets, index_);
        peer_->wake_receiver();
        return sent;
    }

private:
    std::shared_ptr<const RingEnd> end_;
    uint16_t index_;
    const Port* peer_ = nullptr;
};

}  // namespace

std::array<std::unique_ptr<dataplane::Port>, 2> make_ring_pair(const std::string& name,
                                                               const MbufPool& pool,
                                                               size_t queues) {
    const auto count = static_cast<uint16_t>(std::min<size_t>(queues, RTE_PMD_RING_MAX_RX_RINGS));
    const Rings there = make_rings(name + "a", count);
    const Rings back = make_rings(name + "b", count);
    auto first =
        std::make_unique<QueueSet<RingQueue>>(count, std::make_shared<RingEnd>(back, there, pool));
    auto second =
        std::make_unique<QueueSet<RingQueue>>(count, std::make_shared<RingEnd>(there, back, pool));
    for (size_t index = 0; index < count; ++index) {
        first->queue(index).set_peer(second->queue(index));
        second->queue(index).set_peer(first->queue(index));
    }
    return {std::move(first), std::move(second)};
}

}  // namespace ronic::ethdev
