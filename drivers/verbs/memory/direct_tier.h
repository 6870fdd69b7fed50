// The segments of a process: which pages may be swapped, where they are now, and when they go back.
#pragma once

#include <map>
#include <memory>
#include <vector>

#include "drivers/verbs/memory/coverage.h"
#include "drivers/verbs/memory/segment.h"
#include "drivers/verbs/memory/swap_filter.h"

namespace ronic::verbs {

class DirectTier {
public:
    // A segment costs the program up to four of its vm.max_map_count mappings.
    static constexpr size_t kMaxSegments = 4096;

    // A segment's pool offset.
    using SegmentId = uint64_t;

    struct Found {
        SegmentId segment = 0;
        Placement placement;
    };

    DirectTier(Pool& pool, SwapFilter& filter);

    // The parts of `pages` that are safe to swap and worth it, none across two areas.
    std::vector<Range> swappable(Range pages);

    // Swaps as much of a swappable range as it can. Adds the new segments, held once, to `held`.
    void swap_in(Range pages, std::vector<SegmentId>& held);

    // What maps a segment now and overlaps `range`, ascending. The kernel is asked, because the
    // program may have unmapped anything. Throws std::system_error if it cannot be.
    std::vector<Found> find(Range range) const;

    // When its last holder lets go, a segment's pages become private again.
    void hold(SegmentId segment) { ++segments_.at(segment).holders; }
    void release(SegmentId segment) noexcept;

    // In a forked child, which has its own copy of the pages already.
    void leave_to_parent();

private:
    struct Entry {
        std::unique_ptr<Segment> segment;
        size_t holders = 0;
    };
    using Segments = std::map<SegmentId, Entry>;

    bool worth_swapping(Range pages) const;
    void find_in(const Area& area, Range range, std::vector<Found>& found) const;
    bool restore(const Placement& placement);
    bool restore_at_home(const Segment& segment);
    void note_stray(const Segment& segment);
    void sweep();
    Segments::iterator erase(Segments::iterator entry);

    Pool& pool_;
    SwapFilter& filter_;
    Freezer freezer_;
    bool can_park_;
    bool has_queries_;
    Segments segments_;
    Coverage homes_;
    // Released since the last sweep, but not found whole at home.
    size_t strays_ = 0;
    size_t stray_bytes_ = 0;
};

}  // namespace ronic::verbs
