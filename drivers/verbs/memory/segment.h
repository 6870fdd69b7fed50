// A run of the program's private pages that has been swapped for pages of the pool.
//
// The original mapping is not destroyed but parked elsewhere, empty. When it is filled and moved
// back, the kernel merges it with its old neighbours: it has its flags and memory policy again,
// and registering does not use up vm.max_map_count for good.
#pragma once

#include "drivers/verbs/memory/freezer.h"
#include "drivers/verbs/memory/pool.h"

namespace ronic::verbs {

// Part of a segment, where the program has it mapped now.
struct Placement {
    Range pages;
    int protection = 0;
    uint64_t pool_offset = 0;
    Range parked;

    // Copies the pool's bytes to the parked pages.
    bool fill_parked(int pool_file) const;
    // Moves the parked pages over the pool's.
    bool unpark() const;
    // Both steps, losing no write. The freezer has just been prepared.
    bool restore(int pool_file, const Freezer& freezer) const;
};

class Segment {
public:
    // Bounds how long a writer waits, and how much memory is held twice.
    static constexpr size_t kMaxSize = size_t{64} << 20;

    static bool kernel_can_park();

    Segment(Pool& pool, Range home) : space_(pool, home.size()), home_(home) {}

    // `home` lies in one plain, writable area, and the freezer has just been prepared. After a
    // failure the program's memory is as it was.
    bool swap_in(const Freezer& freezer);

    // Where it was when it was swapped. The program may have unmapped or moved it since.
    Range home() const { return home_; }
    uint64_t pool_offset() const { return space_.offset(); }

    // Its part of an area that maps the pool. The pages are empty if it has none.
    Placement place_in(const Area& area) const;

private:
    Pool::Space space_;
    Range home_;
    raw::Mapping parked_;
};

}  // namespace ronic::verbs
