// The hooks on calls that would treat swapped pages differently from private ones.

#include <sys/mman.h>

#include <cstdarg>

#include "drivers/verbs/library.h"
#include "drivers/verbs/memory/private_semantics.h"

namespace ronic::verbs {
namespace {

int next_madvise(void* start, size_t size, int advice) {
    return library.libc.madvise(start, size, advice);
}

void* next_mremap(void* start, size_t size, size_t new_size, int flags, void* target) {
    return library.libc.mremap(start, size, new_size, flags, target);
}

}  // namespace

RONIC_HOOK(madvise, int hook_madvise(void* start, size_t size, int advice)) {
    return advise_as_private(library.swapped, next_madvise, Range::of(start, size), advice);
}

RONIC_HOOK(mremap, void* hook_mremap(void* start, size_t size, size_t new_size, int flags, ...)) {
    va_list arguments;
    va_start(arguments, flags);
    void* target = (flags & MREMAP_FIXED) != 0 ? va_arg(arguments, void*) : nullptr;
    va_end(arguments);
    return remap_as_private(library.swapped, next_mremap, {start, size, new_size, flags, target});
}

RONIC_HIDE_FROM_DLSYM(madvise);
RONIC_HIDE_FROM_DLSYM(mremap);

}  // namespace ronic::verbs
