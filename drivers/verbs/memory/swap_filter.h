// Tells the madvise and mremap hooks, without a lock, that a range holds no swapped page.
//
// An allocator makes those calls under its own lock, and the library allocates under its lock, so
// the hooks cannot take that one. A filter starts all zero, and may err only towards "perhaps".
#pragma once

#include <array>
#include <atomic>

#include "drivers/verbs/memory/map_reader.h"

namespace ronic::verbs {

class SwapFilter {
public:
    // While one lives, the program is moving swapped pages.
    class Move {
    public:
        explicit Move(SwapFilter& filter) : filter_(filter) { ++filter_.moves_begun_; }
        Move(const Move&) = delete;
        Move& operator=(const Move&) = delete;
        ~Move() { ++filter_.moves_ended_; }

    private:
        SwapFilter& filter_;
    };

    // Before any page is added, and while there is no other user.
    void reset(FileId pool) {
        pool_ = pool;
        for (std::atomic<uint32_t>& count : counts_) {
            count = 0;
        }
        total_ = 0;
        moves_ended_ = moves_begun_.load();
    }

    void add(Range pages) { change(pages, 1); }
    void remove(Range pages) { change(pages, -1); }

    bool may_hold(Range range) const {
        if (has_seen_moves()) {
            return true;
        }
        if (total_ == 0 || range.empty()) {
            return false;
        }
        const Range granules = granules_of(range);
        for (uintptr_t granule = granules.begin; granule != granules.end; ++granule) {
            if (counts_[granule % kCounts] != 0) {
                return true;
            }
        }
        return false;
    }

    bool is_pool(const Area& area) const { return area.file == pool_; }

    // After a move, swapped pages may be anywhere.
    bool has_seen_moves() const { return moves_begun_ != 0; }
    uint64_t moves_begun() const { return moves_begun_; }
    uint64_t moves_ended() const { return moves_ended_; }

private:
    static constexpr uintptr_t kGranule = uintptr_t{1} << 20;
    static constexpr uintptr_t kCounts = 16384;

    static Range granules_of(Range range) {
        const uintptr_t first = range.begin / kGranule;
        return {first, std::min(((range.end - 1) / kGranule) + 1, first + kCounts)};
    }

    void change(Range pages, int step) {
        const Range granules = granules_of(pages);
        for (uintptr_t granule = granules.begin; granule != granules.end; ++granule) {
            counts_[granule % kCounts] += step;
        }
        total_ += step;
    }

    FileId pool_;
    std::atomic<uint32_t> total_{};
    std::atomic<uint64_t> moves_begun_{};
    std::atomic<uint64_t> moves_ended_{};
    std::array<std::atomic<uint32_t>, kCounts> counts_{};
};

}  // namespace ronic::verbs
