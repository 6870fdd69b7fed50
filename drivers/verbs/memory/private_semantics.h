// Makes madvise and mremap treat swapped pages as the private memory that the program takes them
// for. Neither function locks, allocates or throws.
#pragma once

#include "drivers/verbs/memory/swap_filter.h"

namespace ronic::verbs {

// The calls that the program would have made. Other libraries that hook them still see them.
using AdviseCall = int (*)(void* start, size_t size, int advice);
using RemapCall = void* (*)(void* start, size_t size, size_t new_size, int flags, void* target);

struct RemapRequest {
    void* start = nullptr;
    size_t size = 0;
    size_t new_size = 0;
    int flags = 0;
    void* target = nullptr;
};

// As madvise: advice that discards pages leaves zeros.
int advise_as_private(const SwapFilter& filter, AdviseCall call, Range range, int advice);

// As mremap. Swapped pages move with the rest and stay registered, as pinned pages do.
void* remap_as_private(SwapFilter& filter, RemapCall call, const RemapRequest& request);

}  // namespace ronic::verbs
