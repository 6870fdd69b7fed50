#include "drivers/verbs/hooks/libc.h"

#include <dlfcn.h>

namespace ronic::verbs {

void Libc::find_all() {
    openat.set(dlsym(RTLD_NEXT, "openat64"));
    fstatat.set(dlsym(RTLD_NEXT, "fstatat64"));
    faccessat.set(dlsym(RTLD_NEXT, "faccessat"));
    write.set(dlsym(RTLD_NEXT, "write"));
    close.set(dlsym(RTLD_NEXT, "close"));
    socket.set(dlsym(RTLD_NEXT, "socket"));
    mmap.set(dlsym(RTLD_NEXT, "mmap"));
    madvise.set(dlsym(RTLD_NEXT, "madvise"));
    mremap.set(dlsym(RTLD_NEXT, "mremap"));
}

}  // namespace ronic::verbs
