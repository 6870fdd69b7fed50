#include "drivers/verbs/memory/segment.h"

#include "base/check.h"

namespace ronic::verbs {
namespace {

// Returns where the original mapping is parked. Arguments come by value: see Freeze.
Range exchange_pages(const Freezer& freezer, Range pages, int pool_file, uint64_t pool_offset) {
    const Freeze freeze(freezer, pages);
    if (!freeze.hold() || !raw::write_file(pool_file, pool_offset, pages) ||
        !freeze.cover_absence()) {
        return {};
    }
    const Range parked = raw::remap(pages, MREMAP_DONTUNMAP);
    if (parked.empty()) {
        return {};
    }
    constexpr int kFlags = MAP_SHARED | MAP_FIXED | MAP_POPULATE;
    if (raw::map(pages, raw::kReadWrite, kFlags, pool_file, pool_offset).empty()) {
        const Range back = raw::remap(parked, MREMAP_FIXED, pages.begin);
        invariant(!back.empty(), "the program's pages could be neither swapped nor put back");
        return {};
    }
    return parked;
}

// realloc calls mremap where no hook sees it, and a mapping that grew would run on into other
// pages of the pool. The kernel refuses to grow two mappings as one, and realloc then copies.
void split_mapping(Range pages) {
    raw::advise({pages.begin, pages.begin + page_size()}, MADV_RANDOM);
}

}  // namespace

bool Placement::fill_parked(int pool_file) const {
    return raw::read_file(pool_file, pool_offset, parked);
}

// The parking place stays mapped, so that the segment can unmap all of it whatever has left.
bool Placement::unpark() const {
    if (raw::remap(parked, MREMAP_FIXED | MREMAP_DONTUNMAP, pages.begin).empty()) {
        return false;
    }
    if (protection != raw::kReadWrite) {
        raw::protect(pages, protection);
    }
    return true;
}

bool Placement::restore(int pool_file, const Freezer& freezer) const {
    const Placement on_stack = *this;
    const Freeze freeze(freezer, pages);
    return freeze.hold() && on_stack.fill_parked(pool_file) && freeze.hold() && on_stack.unpark();
}

bool Segment::kernel_can_park() {
    const raw::Mapping trial(raw::map({0, page_size()}, raw::kReadWrite, raw::kAnonymous));
    const raw::Mapping parked(raw::remap(trial.pages(), MREMAP_DONTUNMAP));
    return !parked.pages().empty();
}

bool Segment::swap_in(const Freezer& freezer) {
    parked_ = raw::Mapping(exchange_pages(freezer, home_, space_.file(), space_.offset()));
    if (parked_.pages().empty()) {
        return false;
    }
    raw::advise(parked_.pages(), MADV_DONTNEED);
    split_mapping(home_);
    return true;
}

Placement Segment::place_in(const Area& area) const {
    const uint64_t first = std::max(pool_offset(), area.file_offset);
    const uint64_t last = std::min(pool_offset() + home_.size(), area.offset_of(area.range.end));
    if (last <= first) {
        return {};
    }
    return {.pages = Range::of(area.range.start() + (first - area.file_offset), last - first),
            .protection = area.protection,
            .pool_offset = first,
            .parked = Range::of(parked_.pages().start() + (first - pool_offset()), last - first)};
}

}  // namespace ronic::verbs
