// A process's registered memory: it decides, page by page, how the daemon reaches each MR.
//
// The daemon may copy to a page at any moment, and a swap in either direction would lose that
// write. So a page is not swapped while an MR reaches it by copying, and an MR holds every segment
// that it touches, directly or not. The caller serialises all calls.
#pragma once

#include <span>

#include "drivers/verbs/memory/direct_tier.h"
#include "hostif/commands.h"

namespace ronic::verbs {

class Registry {
public:
    // Bounds one process's share of the daemon's mappings, which rings need too.
    static constexpr size_t kMaxExtents = 8192;

    explicit Registry(SwapFilter& filter) : tier_(pool_, filter) {}

    Pool& pool() { return pool_; }
    const DirectTier& tier() const { return tier_; }

    // In a forked child, after ForkSnapshot::adopt(). Nothing can be registered afterwards.
    void leave_to_parent();

private:
    friend class Registration;

    Pool pool_;
    DirectTier tier_;
    Coverage copied_;
    size_t extent_count_ = 0;
};

// One MR's claim on the memory. It must live until the daemon has stopped using the MR.
class Registration {
public:
    struct Terms {
        bool writable = false;
        bool direct = false;  // Whether the direct tier may be used.
    };

    // Throws EFAULT if the memory does not allow the access.
    Registration(Registry& registry, Range range, Terms terms);
    Registration(const Registration&) = delete;
    Registration& operator=(const Registration&) = delete;
    ~Registration();

    // As hostif::RegisterMr wants them.
    std::span<const hostif::DirectExtent> extents() const { return extents_; }

private:
    explicit Registration(Registry& registry) : registry_(registry) {}

    void swap_in(Range pages);
    void choose_extents(std::span<const DirectTier::Found> found, Range pages);
    void claim_copied(Range pages);

    Registry& registry_;
    std::vector<DirectTier::SegmentId> held_;
    std::vector<hostif::DirectExtent> extents_;
    std::vector<Range> copied_;
};

}  // namespace ronic::verbs
