// System calls that bypass libc's functions of the same names.
//
// UCX hooks those and would take a swap for the program unmapping its buffer, and the sanitizers
// would object to a copy of whole pages. None of these allocates or is a cancellation point.
#pragma once

#include <sys/mman.h>
#include <sys/syscall.h>

#include <cerrno>
#include <utility>

#include "drivers/verbs/memory/range.h"

namespace ronic::verbs::raw {

inline constexpr int kReadWrite = PROT_READ | PROT_WRITE;
inline constexpr int kAnonymous = MAP_PRIVATE | MAP_ANONYMOUS;

inline Range mapped_range(long address, size_t size) {
    return address == -1 ? Range{} : Range::of(reinterpret_cast<void*>(address), size);
}

// Empty on failure, as are the results of remap().
inline Range map(Range where, int protection, int flags, int file = -1, uint64_t offset = 0) {
    const long address =
        syscall(SYS_mmap, where.begin, where.size(), protection, flags, file, offset);
    return mapped_range(address, where.size());
}

inline Range remap(Range from, int flags, uintptr_t to = 0) {
    const long address =
        syscall(SYS_mremap, from.begin, from.size(), from.size(), MREMAP_MAYMOVE | flags, to);
    return mapped_range(address, from.size());
}

inline void unmap(Range pages) {
    syscall(SYS_munmap, pages.begin, pages.size());
}

inline bool protect(Range pages, int protection) {
    return syscall(SYS_mprotect, pages.begin, pages.size(), protection) == 0;
}

inline bool advise(Range pages, int advice) {
    return syscall(SYS_madvise, pages.begin, pages.size(), advice) == 0;
}

inline bool transfer(long call, int file, uint64_t offset, Range memory) {
    while (!memory.empty()) {
        const long done =
            TEMP_FAILURE_RETRY(syscall(call, file, memory.begin, memory.size(), offset));
        if (done <= 0) {
            return false;
        }
        memory.begin += done;
        offset += done;
    }
    return true;
}

inline bool read_file(int file, uint64_t offset, Range into) {
    return transfer(SYS_pread64, file, offset, into);
}

inline bool write_file(int file, uint64_t offset, Range from) {
    return transfer(SYS_pwrite64, file, offset, from);
}

// Sole ownership of mapped pages.
class Mapping {
public:
    Mapping() = default;
    explicit Mapping(Range pages) : pages_(pages) {}
    Mapping(Mapping&& other) noexcept : pages_(other.release()) {}

    Mapping& operator=(Mapping&& other) noexcept {
        const Mapping previous(std::exchange(pages_, other.release()));
        return *this;
    }

    ~Mapping() {
        if (!pages_.empty()) {
            unmap(pages_);
        }
    }

    Range pages() const { return pages_; }
    Range release() { return std::exchange(pages_, {}); }

private:
    Range pages_;
};

}  // namespace ronic::verbs::raw
