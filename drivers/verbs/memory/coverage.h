// A multiset of address ranges, which says what none of them covers.
#pragma once

#include <map>
#include <vector>

#include "drivers/verbs/memory/range.h"

namespace ronic::verbs {

class Coverage {
public:
    // Ranges are not empty. remove() takes one that was added, and does not allocate.
    void add(Range range);
    void remove(Range range);

    // The uncovered parts of `range`, ascending.
    std::vector<Range> gaps(Range range) const;
    bool overlaps(Range range) const;

private:
    struct Boundary {
        size_t depth = 0;  // How many ranges cover the addresses from here to the next boundary.
        size_t users = 0;  // How many begin or end here.
    };
    using Boundaries = std::map<uintptr_t, Boundary>;

    size_t depth_at(uintptr_t address) const;
    Boundaries::iterator use_boundary(uintptr_t address);

    Boundaries boundaries_;
};

}  // namespace ronic::verbs
