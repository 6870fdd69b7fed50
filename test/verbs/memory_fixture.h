// A process's registered memory, and the daemon's view of it, without a daemon.
#pragma once

#include <gtest/gtest.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <cstring>
#include <memory>

#include "base/check.h"
#include "drivers/verbs/memory/registry.h"

namespace ronic::verbs {

inline const size_t kPage = page_size();

// Private pages, between two that keep them from merging with any other mapping.
class Buffer {
public:
    explicit Buffer(size_t pages, char fill = 'a')
        : fenced_(raw::map(remote_place((pages + 2) * kPage), PROT_READ, raw::kAnonymous)),
          range_(Range::of(fenced_.pages().start() + kPage, pages * kPage)) {
        map_afresh(fill);
    }

    void map_afresh(char fill) const {
        raw::map(range_, raw::kReadWrite, raw::kAnonymous | MAP_FIXED);
        std::memset(range_.start(), fill, range_.size());
    }

    Range range() const { return range_; }
    Range pages(size_t first, size_t count) const { return Range::of(page(first), count * kPage); }
    char* page(size_t index) const {
        return reinterpret_cast<char*>(range_.begin + (index * kPage));
    }

private:
    // Far from where the kernel puts mappings, so that nothing else moves into a test's holes.
    static Range remote_place(size_t size) {
        static uintptr_t next = uintptr_t{1} << 45;
        next += size;
        return {next - size, next};
    }

    raw::Mapping fenced_;
    Range range_;
};

inline bool is_filled(Range range, char value) {
    return std::all_of(range.start(), range.start() + range.size(),
                       [&](std::byte byte) { return byte == static_cast<std::byte>(value); });
}

inline std::vector<Area> areas_in(Range range) {
    std::vector<Area> areas;
    MapReader reader(range);
    while (const std::optional<Area> area = reader.next()) {
        areas.push_back(*area);
    }
    return areas;
}

inline bool is_private(Range range) {
    return std::ranges::all_of(areas_in(range), &Area::plain);
}

inline size_t direct_bytes(const Registration& registration) {
    size_t bytes = 0;
    for (const hostif::DirectExtent& extent : registration.extents()) {
        bytes += extent.size;
    }
    return bytes;
}

inline bool exits_cleanly(pid_t child) {
    int status = 0;
    return waitpid(child, &status, 0) == child && status == 0;
}

class MemoryTest : public testing::Test {
protected:
    using Mr = std::unique_ptr<Registration>;

    void SetUp() override {
        if (!Segment::kernel_can_park()) {
            GTEST_SKIP() << "this kernel has no direct tier";
        }
    }

    Mr add(Range range, Registration::Terms terms = {.writable = true, .direct = true}) {
        return std::make_unique<Registration>(registry, range, terms);
    }

    // The daemon's accesses to a direct byte.
    void nic_write(const Mr& mr, const void* address, char value) {
        checked(pwrite(registry.pool().file(), &value, 1, pool_offset(*mr, address)), "pwrite");
    }

    char nic_read(const Mr& mr, const void* address) {
        char value = 0;
        checked(pread(registry.pool().file(), &value, 1, pool_offset(*mr, address)), "pread");
        return value;
    }

    size_t pool_bytes() {
        struct stat status{};
        checked(fstat(registry.pool().file(), &status), "fstat");
        return status.st_blocks * S_BLKSIZE;
    }

    SwapFilter filter;
    Registry registry{filter};

private:
    static off_t pool_offset(const Registration& registration, const void* address) {
        for (const hostif::DirectExtent& extent : registration.extents()) {
            const uint64_t into = reinterpret_cast<uintptr_t>(address) - extent.address;
            if (into < extent.size) {
                return static_cast<off_t>(extent.pool_offset + into);
            }
        }
        throw_error(EFAULT, "the byte is not direct");
    }
};

}  // namespace ronic::verbs
