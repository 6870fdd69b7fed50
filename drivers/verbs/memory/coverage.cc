#include "drivers/verbs/memory/coverage.h"

namespace ronic::verbs {

void Coverage::add(Range range) {
    const auto first = use_boundary(range.begin);
    const auto last = use_boundary(range.end);
    for (auto boundary = first; boundary != last; ++boundary) {
        ++boundary->second.depth;
    }
}

void Coverage::remove(Range range) {
    const auto first = boundaries_.find(range.begin);
    const auto last = boundaries_.find(range.end);
    for (auto boundary = first; boundary != last; ++boundary) {
        --boundary->second.depth;
    }
    for (const auto boundary : {first, last}) {
        if (--boundary->second.users == 0) {
            boundaries_.erase(boundary);
        }
    }
}

std::vector<Range> Coverage::gaps(Range range) const {
    std::vector<Range> found;
    size_t depth = depth_at(range.begin);
    for (auto next = boundaries_.upper_bound(range.begin); !range.empty(); ++next) {
        const bool last = next == boundaries_.end() || next->first >= range.end;
        if (depth == 0) {
            found.push_back({range.begin, last ? range.end : next->first});
        }
        if (last) {
            break;
        }
        range.begin = next->first;
        depth = next->second.depth;
    }
    return found;
}

bool Coverage::overlaps(Range range) const {
    const auto next = boundaries_.upper_bound(range.begin);
    const bool has_boundary = next != boundaries_.end() && next->first < range.end;
    return !range.empty() && (has_boundary || depth_at(range.begin) != 0);
}

size_t Coverage::depth_at(uintptr_t address) const {
    const auto next = boundaries_.upper_bound(address);
    return next == boundaries_.begin() ? 0 : std::prev(next)->second.depth;
}

Coverage::Boundaries::iterator Coverage::use_boundary(uintptr_t address) {
    const auto boundary = boundaries_.try_emplace(address, Boundary{depth_at(address)}).first;
    ++boundary->second.users;
    return boundary;
}

}  // namespace ronic::verbs
