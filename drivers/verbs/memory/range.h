// A half-open range of this process's addresses.
#pragma once

#include <unistd.h>

#include <algorithm>
#include <cstdint>

#include "base/units.h"

namespace ronic::verbs {

inline uintptr_t page_size() {
    return static_cast<uintptr_t>(getpagesize());
}

struct Range {
    uintptr_t begin = 0;
    uintptr_t end = 0;

    static Range of(const void* start, size_t size) {
        const auto address = reinterpret_cast<uintptr_t>(start);
        return {address, address + size};
    }

    static constexpr Range everything() { return {0, UINTPTR_MAX}; }

    bool empty() const { return end <= begin; }
    size_t size() const { return empty() ? 0 : end - begin; }
    std::byte* start() const { return reinterpret_cast<std::byte*>(begin); }

    Range within(Range bounds) const {
        return {std::max(begin, bounds.begin), std::min(end, bounds.end)};
    }
    bool overlaps(Range other) const { return !within(other).empty(); }

    // The pages that it touches, and those that it fills.
    Range outer_pages() const {
        return empty() ? Range{} : Range{begin - (begin % page_size()), round_up(end, page_size())};
    }
    Range inner_pages() const { return {round_up(begin, page_size()), end - (end % page_size())}; }

    bool operator==(const Range&) const = default;
};

}  // namespace ronic::verbs
