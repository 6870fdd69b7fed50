#include "drivers/verbs/memory/private_semantics.h"

#include "drivers/verbs/memory/raw.h"

namespace ronic::verbs {
namespace {

bool discards(int advice) {
    return advice == MADV_DONTNEED || advice == MADV_DONTNEED_LOCKED || advice == MADV_FREE;
}

bool is_page_aligned(const void* address) {
    return reinterpret_cast<uintptr_t>(address) % page_size() == 0;
}

void* fail(int error) {
    errno = error;
    return MAP_FAILED;
}

// Whether the kernel would see one private mapping in `pages` but for our swaps, and if so its
// protection. Growth around a swap leaves a seam, so the pages need not be swapped any more.
std::optional<int> protection_if_disturbed(const SwapFilter& filter, Range pages) {
    bool disturbed = false;
    std::optional<int> protection;
    MapReader reader(pages);
    while (const std::optional<Area> area = reader.next()) {
        const bool swapped = filter.is_pool(*area);
        if (area->range.begin > pages.begin || !(swapped || area->plain) ||
            protection.value_or(area->protection) != area->protection) {
            return std::nullopt;
        }
        disturbed = disturbed || swapped || protection.has_value();
        protection = area->protection;
        pages.begin = area->range.end;
    }
    return disturbed && pages.empty() ? protection : std::nullopt;
}

bool grow_in_place(Range pages, size_t new_size, int protection) {
    const Range tail{pages.end, pages.begin + new_size};
    return !raw::map(tail, protection, raw::kAnonymous | MAP_FIXED_NOREPLACE).empty();
}

bool move_areas(RemapCall call, Range from, std::byte* to) {
    MapReader reader(from);
    while (const std::optional<Area> area = reader.next()) {
        const Range part = area->range.within(from);
        if (call(part.start(), part.size(), part.size(), MREMAP_MAYMOVE | MREMAP_FIXED,
                 to + (part.begin - from.begin)) == MAP_FAILED) {
            return false;
        }
    }
    return reader.error() == 0;
}

void* relocate(RemapCall call, const RemapRequest& request, Range pages, int protection) {
    const bool fixed = (request.flags & MREMAP_FIXED) != 0;
    const Range wanted =
        Range::of(fixed ? request.target : nullptr, request.new_size).outer_pages();
    if (fixed && (wanted.overlaps(pages) || !is_page_aligned(request.target))) {
        return fail(EINVAL);
    }
    const Range target = raw::map(wanted, protection, raw::kAnonymous | (fixed ? MAP_FIXED : 0));
    if (target.empty()) {
        return MAP_FAILED;
    }
    const Range kept = pages.within(Range::of(pages.start(), target.size()));
    if (kept != pages) {
        call(pages.start(), pages.size(), kept.size(), 0, nullptr);
    }
    if (!move_areas(call, kept, target.start())) {
        return fail(ENOMEM);
    }
    if ((request.flags & MREMAP_DONTUNMAP) != 0) {
        raw::map(pages, protection, raw::kAnonymous | MAP_FIXED_NOREPLACE);
    }
    return target.start();
}

}  // namespace

int advise_as_private(const SwapFilter& filter, AdviseCall call, Range range, int advice) {
    if (discards(advice) && filter.may_hold(range) && is_page_aligned(range.start())) {
        MapReader reader(range.outer_pages());
        while (const std::optional<Area> area = reader.next()) {
            if (!filter.is_pool(*area)) {
                continue;
            }
            if (!raw::advise(area->range.within(range.outer_pages()), MADV_REMOVE)) {
                return -1;
            }
            // Shared pages refuse MADV_FREE, which allows what MADV_DONTNEED does.
            advice = advice == MADV_FREE ? MADV_DONTNEED : advice;
        }
        if (reader.error() != 0) {
            errno = EAGAIN;
            return -1;
        }
    }
    return call(range.start(), range.end - range.begin, advice);
}

void* remap_as_private(SwapFilter& filter, RemapCall call, const RemapRequest& request) {
    const Range pages = Range::of(request.start, request.size).outer_pages();
    const bool must_move = (request.flags & (MREMAP_FIXED | MREMAP_DONTUNMAP)) != 0;
    const bool grows = request.new_size > pages.size();
    std::optional<int> protection;
    if ((must_move || grows) && filter.may_hold(pages) && is_page_aligned(request.start)) {
        protection = protection_if_disturbed(filter, pages);
    }
    if (!protection) {
        return call(request.start, request.size, request.new_size, request.flags, request.target);
    }
    const SwapFilter::Move move(filter);
    if (!must_move && grow_in_place(pages, request.new_size, *protection)) {
        return request.start;
    }
    if ((request.flags & MREMAP_MAYMOVE) == 0) {
        return fail(must_move ? EINVAL : ENOMEM);
    }
    return relocate(call, request, pages, *protection);
}

}  // namespace ronic::verbs
