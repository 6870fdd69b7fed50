#include "drivers/ethdev/packet_ring.h"

#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <stdexcept>

#include "base/check.h"
#include "base/units.h"

namespace ronic::ethdev {
namespace {

// For the kernel's header and the frame's. A slot is a multiple of it too.
constexpr size_t kSlotOverhead = 256;
// The kernel rounds a block up to a power of two, so little is lost just under one.
constexpr size_t kMostBlockBytes = size_t{1} << 20;

// Only trying tells whether a capability lifts the limit, and how much of it is used.
bool can_lock(size_t bytes) {
    void* trial = mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_LOCKED, -1, 0);
    return trial != MAP_FAILED && munmap(trial, bytes) == 0;
}

}  // namespace

PacketRing PacketRing::deepest(uint32_t payload_bytes) {
    rlimit limit{};
    checked(getrlimit(RLIMIT_MEMLOCK, &limit), "getrlimit");
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_MEMLOCK, &limit);

    // The driver takes a ring to be one array, so a block must be whole slots and whole pages.
    const size_t step = getpagesize() / kSlotOverhead;
    const size_t slot_bytes = round_up<size_t>(payload_bytes, kSlotOverhead) + kSlotOverhead;
    const size_t most_per_block = std::max(kMostBlockBytes / slot_bytes / step * step, step);
    for (size_t wanted = kWantedSlots; wanted != 0; wanted -= step) {
        const size_t per_block = std::min(wanted, most_per_block);
        const size_t slots = wanted / per_block * per_block;
        if (can_lock(2 * slots * slot_bytes)) {
            return {slot_bytes, per_block, slots};
        }
    }
    throw std::runtime_error(
        "the limit on locked memory leaves no room for the port's rings; raise it with `ulimit -l "
        "65536`, or grant CAP_IPC_LOCK");
}

}  // namespace ronic::ethdev
