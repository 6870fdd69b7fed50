// The hooks on calls that take a descriptor. Any that is not the library's passes straight through.

#include "drivers/verbs/cm/cm_file.h"
#include "drivers/verbs/commands/dummy_ring.h"
#include "drivers/verbs/control_section.h"
#include "drivers/verbs/open_files.h"

namespace ronic::verbs {
namespace {

[[gnu::noinline]] ssize_t write_to_file(int fd, const void* data, size_t size) {
    const std::span command(static_cast<const std::byte*>(data), size);
    int error = run_control([&] { open_files().at(fd).write(command); });
    if (error == EAGAIN) {
        error = write_when_ready(fd, command);
    }
    if (error != 0) {
        errno = error;
        return -1;
    }
    return static_cast<ssize_t>(size);
}

[[gnu::noinline]] void close_file(int fd) {
    run_control([&] { open_files().remove(fd); });
}

}  // namespace

RONIC_HOOK(write, ssize_t hook_write(int fd, const void* data, size_t size)) {
    return library.marks.is_ours(fd) ? write_to_file(fd, data, size)
                                     : library.libc.write(fd, data, size);
}

RONIC_HOOK(close, int hook_close(int fd)) {
    if (library.marks.is_ours(fd)) {
        close_file(fd);
    }
    return library.libc.close(fd);
}

RONIC_HOOK(mmap, void* hook_mmap(void* start, size_t size, int protection, int flags, int fd,
                                 off_t offset)) {
    if (size == kDummyRingSize && library.marks.is_ours(fd)) {
        return shared_dummy_ring();
    }
    return library.libc.mmap(start, size, protection, flags, fd, offset);
}

RONIC_HOOK_ALIAS(mmap64, mmap);
RONIC_HIDE_FROM_DLSYM(mmap);
RONIC_HIDE_FROM_DLSYM(mmap64);

}  // namespace ronic::verbs
