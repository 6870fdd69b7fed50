// librdmacm refuses a descriptor that is not a character device, and a channel's is a socket.

#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>

#include "drivers/verbs/library.h"

namespace ronic::verbs {

RONIC_HOOK(fstat, int hook_fstat(int fd, struct stat* status)) {
    // fstatat() would take one negative number for the current folder.
    if (fd < 0) {
        errno = EBADF;
        return -1;
    }
    const int result = library.libc.fstatat(fd, "", status, AT_EMPTY_PATH);
    if (result == 0 && S_ISSOCK(status->st_mode) && library.marks.is_ours(fd)) {
        status->st_mode = S_IFCHR | DEFFILEMODE;
    }
    return result;
}

// What fstat() is in a program built for glibc before 2.33.
RONIC_HOOK(__fxstat, int hook_old_fstat(int /*version*/, int fd, struct stat* status)) {
    return hook_fstat(fd, status);
}

RONIC_HOOK_ALIAS(fstat64, fstat);
RONIC_HOOK_ALIAS(__fxstat64, __fxstat);

}  // namespace ronic::verbs
