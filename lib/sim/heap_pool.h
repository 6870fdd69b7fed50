// Packet buffers from the heap, for one thread. It knows how many are out, so a leak shows.
#pragma once

#include <array>
#include <limits>
#include <memory>
#include <vector>

#include "dataplane/packet.h"

namespace ronic::sim {

class HeapPool : public dataplane::PacketPool {
public:
    static constexpr size_t kNoLimit = std::numeric_limits<size_t>::max();

    // It allocates only when more buffers are out than ever before.
    bool take(std::span<dataplane::Packet> packets) override;
    void release(std::span<const dataplane::Packet> packets) override;

    size_t out() const { return buffers_.size() - free_.size(); }

    // The pool is dry for any take that would have more than this many out.
    void set_limit(size_t limit) { limit_ = limit; }

private:
    struct Buffer {
        bool out = false;
        // Last, so that a sanitizer sees an overrun.
        alignas(uint64_t) std::array<std::byte, dataplane::kPacketCapacity> bytes{};
    };

    std::vector<std::unique_ptr<Buffer>> buffers_;
    std::vector<Buffer*> free_;
    size_t limit_ = kNoLimit;
};

}  // namespace ronic::sim
