#include "drivers/ethdev/ring_port.h"

#include <rte_errno.h>
#include <rte_eth_ring.h>

#include "base/check.h"
#include "drivers/ethdev/device.h"

namespace ronic::ethdev {
namespace {

using Ring = std::shared_ptr<rte_ring>;

Ring make_ring(const std::string& name) {
    rte_ring* ring =
        rte_ring_create(name.c_str(), kRingSlots, SOCKET_ID_ANY, RING_F_SP_ENQ | RING_F_SC_DEQ);
    require(ring != nullptr, rte_errno, "making a ring");
    return {ring, rte_ring_free};
}

uint16_t probe(rte_ring* in, rte_ring* out) {
    const int id = rte_eth_from_rings(in->name, &in, 1, &out, 1, SOCKET_ID_ANY);
    require(id >= 0, rte_errno, "making a ring port");
    return id;
}

class RingPort final : public dataplane::Port {
public:
    RingPort(Ring in, Ring out, const MbufPool& pool)
        : in_(std::move(in)), out_(std::move(out)), device_(probe(in_.get(), out_.get())) {
        device_.configure(pool);
        device_.start();
    }

    void set_peer(const Port& peer) { peer_ = &peer; }

    size_t receive(std::span<dataplane::Packet> packets, Instant /*now*/) override {
        return device_.receive(packets);
    }

    size_t send(std::span<const dataplane::Packet> packets, Instant /*now*/) override {
        const size_t sent = device_.send(packets);
        peer_->wake_receiver();
        return sent;
    }

private:
    Ring in_;
    Ring out_;
    Device device_;
    const Port* peer_ = nullptr;
};

}  // namespace

std::array<std::unique_ptr<dataplane::Port>, 2> make_ring_pair(const std::string& name,
                                                               const MbufPool& pool) {
    const Ring there = make_ring(name + "a");
    const Ring back = make_ring(name + "b");
    auto first = std::make_unique<RingPort>(back, there, pool);
    auto second = std::make_unique<RingPort>(there, back, pool);
    first->set_peer(*second);
    second->set_peer(*first);
    return {std::move(first), std::move(second)};
}

}  // namespace ronic::ethdev
