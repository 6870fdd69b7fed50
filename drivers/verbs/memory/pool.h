// The one memfd through which a process shares rings and registered pages with the daemon.
#pragma once

#include "base/descriptor.h"
#include "drivers/verbs/memory/map_reader.h"
#include "drivers/verbs/memory/raw.h"

namespace ronic::verbs {

// The file is sparse and only grows. An offset is never used twice, so a mapping that the daemon
// still holds cannot come to show somebody else's data.
class Pool {
public:
    // Whole pages of the pool, at first zero, whose memory is given back on destruction.
    class Space {
    public:
        Space(Pool& pool, size_t size) : pool_(pool), offset_(pool.grow(size)), size_(size) {}
        Space(const Space&) = delete;
        Space& operator=(const Space&) = delete;
        ~Space();

        int file() const { return pool_.file(); }
        uint64_t offset() const { return offset_; }
        size_t size() const { return size_; }

    private:
        Pool& pool_;
        uint64_t offset_;
        size_t size_;
    };

    Pool();

    int file() const { return file_.get(); }
    FileId id() const { return id_; }

    // In a forked child, so that nothing it destroys touches the parent's pages.
    void leave_to_parent() { file_ = {}; }

private:
    uint64_t grow(size_t size);

    Descriptor file_;
    FileId id_;
    uint64_t size_ = 0;
};

// Space in the pool, mapped here for the library's own use.
class SharedPages {
public:
    // `size` is rounded up to whole pages.
    SharedPages(Pool& pool, size_t size);

    uint64_t pool_offset() const { return space_.offset(); }
    Range pages() const { return mapping_.pages(); }

    // In a forked child: puts private zeros in their place.
    void leave_to_parent() const;

private:
    Pool::Space space_;
    raw::Mapping mapping_;
};

}  // namespace ronic::verbs
