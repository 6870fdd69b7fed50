// The daemon's packet buffers: one DPDK mempool of mbufs.
#pragma once

#include <memory>

#include "dataplane/packet.h"

struct rte_mempool;  // NOLINT(readability-identifier-naming)

namespace ronic::ethdev {

class MbufPool final : public dataplane::PacketPool {
public:
    // `packets` can be out at once, whatever the caches of `lcores` lcores hold.
    MbufPool(size_t packets, size_t lcores);

    // How much of EAL's memory such a pool takes.
    static size_t bytes_needed(size_t packets, size_t lcores);

    rte_mempool* mempool() const { return mempool_.get(); }

    bool take(std::span<dataplane::Packet> packets) override;
    void release(std::span<const dataplane::Packet> packets) override;

private:
    std::unique_ptr<rte_mempool, void (*)(rte_mempool*)> mempool_;
};

}  // namespace ronic::ethdev
