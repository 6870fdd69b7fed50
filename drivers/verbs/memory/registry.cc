#include "drivers/verbs/memory/registry.h"

#include <functional>
#include <system_error>

#include "base/check.h"
#include "drivers/verbs/memory/fault_in.h"

namespace ronic::verbs {
namespace {

using hostif::DirectExtent;

// An MR can name only so many extents. The survivors end in ascending order.
template <typename Item, typename Size, typename Address>
void keep_largest(std::vector<Item>& items, Size size, Address address) {
    if (items.size() > hostif::kMaxDirectExtents) {
        std::ranges::sort(items, std::greater(), size);
        items.resize(hostif::kMaxDirectExtents);
        std::ranges::sort(items, std::less(), address);
    }
}

bool continues(const DirectExtent& first, const DirectExtent& second) {
    return first.address + first.size == second.address &&
           first.pool_offset + first.size == second.pool_offset;
}

}  // namespace

void Registry::leave_to_parent() {
    pool_.leave_to_parent();
    tier_.leave_to_parent();
}

// It delegates so that the destructor runs if a later step throws.
Registration::Registration(Registry& registry, Range range, Terms terms) : Registration(registry) {
    const Range pages = range.outer_pages();
    require(range.begin == range.end || !pages.empty(), EINVAL, "the range wraps around");
    fault_in(pages, terms.writable);
    const bool direct = terms.direct && registry.extent_count_ < Registry::kMaxExtents;
    if (direct) {
        swap_in(range.inner_pages());
    }
    const std::vector<DirectTier::Found> found = registry.tier_.find(pages);
    for (const DirectTier::Found& part : found) {
        held_.push_back(part.segment);
        registry.tier_.hold(part.segment);
    }
    if (direct) {
        choose_extents(found, range.inner_pages());
    }
    claim_copied(pages);
}

Registration::~Registration() {
    registry_.extent_count_ -= extents_.size();
    for (const Range& pages : copied_) {
        registry_.copied_.remove(pages);
    }
    for (const DirectTier::SegmentId segment : held_) {
        registry_.tier_.release(segment);
    }
}

void Registration::swap_in(Range pages) {
    if (registry_.copied_.gaps(pages).empty()) {
        return;
    }
    std::vector<Range> parts;
    for (const Range& safe : registry_.tier_.swappable(pages)) {
        std::ranges::copy(registry_.copied_.gaps(safe), std::back_inserter(parts));
    }
    keep_largest(parts, &Range::size, &Range::begin);
    for (const Range& part : parts) {
        try {
            registry_.tier_.swap_in(part, held_);
        } catch (const std::system_error&) {
            return;  // The pool cannot grow, and the copying tier serves.
        }
    }
}

void Registration::choose_extents(std::span<const DirectTier::Found> found, Range pages) {
    std::vector<DirectExtent> extents;
    for (const auto& [segment, placement] : found) {
        const Range part = placement.pages.within(pages);
        if (part.empty()) {
            continue;
        }
        const uint64_t skipped = part.begin - placement.pages.begin;
        const DirectExtent extent{part.begin, part.size(), placement.pool_offset + skipped};
        if (!extents.empty() && continues(extents.back(), extent)) {
            extents.back().size += extent.size;
        } else {
            extents.push_back(extent);
        }
    }
    keep_largest(extents, &DirectExtent::size, &DirectExtent::address);
    extents_ = std::move(extents);
    registry_.extent_count_ += extents_.size();
}

void Registration::claim_copied(Range pages) {
    copied_.reserve(extents_.size() + 1);
    const auto claim = [&](Range part) {
        if (!part.empty()) {
            registry_.copied_.add(part);
            copied_.push_back(part);
        }
    };
    for (const DirectExtent& extent : extents_) {
        claim({pages.begin, extent.address});
        pages.begin = extent.address + extent.size;
    }
    claim(pages);
}

}  // namespace ronic::verbs
