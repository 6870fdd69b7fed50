#include "drivers/verbs/memory/direct_tier.h"

#include <set>

#include "base/check.h"

namespace ronic::verbs {
namespace {

constexpr size_t kLargestStackGuard = size_t{64} << 10;
constexpr size_t kFewSegments = 256;
constexpr size_t kSegmentsPerStray = 8;
constexpr size_t kMaxStrayBytes = size_t{16} << 20;

// Only the main stack has a name. Another thread's is known by the guard pages below it.
bool is_stack(const Area& area, MapReader& reader) {
    if (area.range.overlaps(Range::of(__builtin_frame_address(0), 1))) {
        return true;
    }
    const std::optional<Area> below = reader.adjacent_below();
    return below && below->plain && below->protection == PROT_NONE &&
           below->range.size() <= kLargestStackGuard;
}

}  // namespace

DirectTier::DirectTier(Pool& pool, SwapFilter& filter)
    : pool_(pool),
      filter_(filter),
      can_park_(Segment::kernel_can_park()),
      has_queries_(MapReader::kernel_has_queries()) {
    filter_.reset(pool.id());
}

std::vector<Range> DirectTier::swappable(Range pages) {
    std::vector<Range> parts;
    if (!worth_swapping(pages) || !freezer_.prepare()) {
        return parts;
    }
    MapReader reader(pages);
    while (const std::optional<Area> area = reader.next()) {
        const Range part = area->range.within(pages);
        if (area->plain && area->protection == raw::kReadWrite && !is_stack(*area, reader) &&
            !caller_depends_on(part)) {
            parts.push_back(part);
        }
    }
    return parts;
}

// Without queries every segment lengthens the text that each later swap must read. So beyond a
// few, a swap must be large enough that its copy costs more than that reading.
bool DirectTier::worth_swapping(Range pages) const {
    const size_t count = segments_.size();
    const bool affordable =
        has_queries_ || count < std::max(kFewSegments, pages.size() / page_size());
    return can_park_ && !pages.empty() && count < kMaxSegments && affordable;
}

void DirectTier::swap_in(Range pages, std::vector<SegmentId>& held) {
    held.reserve(held.size() + divide_up(pages.size(), Segment::kMaxSize));
    while (!pages.empty() && segments_.size() < kMaxSegments && freezer_.prepare()) {
        const Range home = pages.within({pages.begin, pages.begin + Segment::kMaxSize});
        auto segment = std::make_unique<Segment>(pool_, home);
        const SegmentId id = segment->pool_offset();
        // All that can throw comes before the swap, which must not be forgotten once it is made.
        homes_.add(home);
        const auto entry = segments_.emplace(id, Entry{std::move(segment), 1}).first;
        filter_.add(home);
        if (!entry->second.segment->swap_in(freezer_)) {
            erase(entry);
            return;
        }
        held.push_back(id);
        pages.begin = home.end;
    }
}

std::vector<DirectTier::Found> DirectTier::find(Range range) const {
    std::vector<Found> found;
    if (segments_.empty() || !(filter_.has_seen_moves() || homes_.overlaps(range))) {
        return found;
    }
    MapReader reader(range);
    while (const std::optional<Area> area = reader.next()) {
        if (filter_.is_pool(*area)) {
            find_in(*area, range, found);
        }
    }
    require(reader.error() == 0, reader.error(), "reading the process's memory map");
    return found;
}

// The kernel merges the mappings of neighbouring segments, so one area may hold several.
void DirectTier::find_in(const Area& area, Range range, std::vector<Found>& found) const {
    const Range wanted = area.range.within(range);
    auto entry = segments_.upper_bound(area.offset_of(wanted.begin));
    if (entry != segments_.begin()) {
        --entry;
    }
    for (; entry != segments_.end() && entry->first < area.offset_of(wanted.end); ++entry) {
        const Placement placement = entry->second.segment->place_in(area);
        if (placement.pages.overlaps(range)) {
            found.push_back({entry->first, placement});
        }
    }
}

void DirectTier::release(SegmentId segment) noexcept {
    const auto entry = segments_.find(segment);
    if (entry == segments_.end() || --entry->second.holders != 0) {
        return;
    }
    try {
        if (restore_at_home(*entry->second.segment)) {
            erase(entry);
        } else {
            note_stray(*entry->second.segment);
        }
    } catch (const std::exception&) {
        // The pages work as well in the pool, and the next sweep tries again.
        ++strays_;
    }
}

bool DirectTier::restore(const Placement& placement) {
    return !caller_depends_on(placement.pages) && freezer_.prepare() &&
           placement.restore(pool_.file(), freezer_);
}

bool DirectTier::restore_at_home(const Segment& segment) {
    size_t restored = 0;
    for (const Found& found : find(segment.home())) {
        if (found.segment == segment.pool_offset() && restore(found.placement)) {
            restored += found.placement.pages.size();
        }
    }
    return restored == segment.home().size();
}

// Missing pages were most likely unmapped, but may have been moved, and only a search of the whole
// map can tell. Strays share that search, so that its cost for each stays constant.
void DirectTier::note_stray(const Segment& segment) {
    strays_ += 1;
    stray_bytes_ += segment.home().size();
    if (strays_ * kSegmentsPerStray >= segments_.size() || stray_bytes_ >= kMaxStrayBytes) {
        sweep();
    }
}

void DirectTier::sweep() {
    const uint64_t moves = filter_.moves_ended();
    std::set<SegmentId> still_mapped;
    for (const Found& found : find(Range::everything())) {
        if (segments_.at(found.segment).holders == 0 && !restore(found.placement)) {
            still_mapped.insert(found.segment);
        }
    }
    if (filter_.moves_begun() != moves) {
        return;  // Pages may have moved past the search.
    }
    for (auto entry = segments_.begin(); entry != segments_.end();) {
        const bool unused = entry->second.holders == 0 && !still_mapped.contains(entry->first);
        entry = unused ? erase(entry) : std::next(entry);
    }
    strays_ = 0;
    stray_bytes_ = 0;
}

DirectTier::Segments::iterator DirectTier::erase(Segments::iterator entry) {
    homes_.remove(entry->second.segment->home());
    filter_.remove(entry->second.segment->home());
    return segments_.erase(entry);
}

void DirectTier::leave_to_parent() {
    freezer_.leave_to_parent();
    while (!segments_.empty()) {
        erase(segments_.begin());
    }
}

}  // namespace ronic::verbs
