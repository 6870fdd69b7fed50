// Claiming a cache line before it is written, so that the store does not wait for another core.
#pragma once

namespace ronic {

inline void prefetch_for_writing(const void* at) {
#if defined(__x86_64__)
    // For the baseline x86-64, the builtin gives a prefetch for reading.
    asm("prefetchw %0" : : "m"(*static_cast<const char*>(at)));
#else
    __builtin_prefetch(at, 1);
#endif
}

}  // namespace ronic
