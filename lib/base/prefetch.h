// Asking for a cache line before it is used.
#pragma once

namespace ronic {

inline void prefetch_for_reading(const void* at) {
    __builtin_prefetch(at);
    // Otherwise g++ takes a function that only prefetches for one that does nothing, and drops it.
    asm volatile("");
}

// So that the store does not wait for another core.
inline void prefetch_for_writing(const void* at) {
#if defined(__x86_64__)
    // For the baseline x86-64, the builtin gives a prefetch for reading.
    asm("prefetchw %0" : : "m"(*static_cast<const char*>(at)));
#else
    __builtin_prefetch(at, 1);
#endif
}

}  // namespace ronic
