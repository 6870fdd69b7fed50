// Two ports of one daemon back to back. Buffers pass from one to the other without a copy.
#pragma once

#include <array>

#include "dataplane/port.h"
#include "drivers/ethdev/mbuf_pool.h"

namespace ronic::ethdev {

// The frames that can be on their way from each queue.
inline constexpr size_t kRingSlots = 512;

// `name` is short, and no other pair's. Each queue is joined to the peer's of the same index.
// The driver has at most 16, so there may be fewer than `queues`.
std::array<std::unique_ptr<dataplane::Port>, 2> make_ring_pair(const std::string& name,
                                                               const MbufPool& pool,
                                                               size_t queues = 1);

}  // namespace ronic::ethdev
