// The latest items of a sequence, by their running indices. It is only as long as it has had to be,
// so that few cache lines are cycled through, and takes no memory until it is used or reserved.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <memory>

#include "base/prefetch.h"

namespace ronic {

template <typename T>
class GrowingRing {
public:
    // Only the low 32 bits of an index count, so it may wrap there.
    T& operator[](uint64_t index) const { return items_[index & (length_ - 1)]; }

    void prefetch(uint64_t index) const {
        if (length_ != 0) {
            prefetch_for_reading(&(*this)[index]);
        }
    }

    // The slot for the next item, behind which `kept` stay. It may move those.
    T& place(uint64_t index, uint64_t kept) {
        if (kept >= length_) [[unlikely]] {
            grow();
        }
        return (*this)[index];
    }

    // Holding so many at once will then allocate nothing.
    void reserve(uint32_t count) {
        if (count > capacity_) {
            auto items = std::make_unique<T[]>(std::bit_ceil(count));
            std::copy_n(items_.get(), length_, items.get());
            items_ = std::move(items);
            capacity_ = std::bit_ceil(count);
        }
    }

private:
    // An item belongs where it was or one length further on, so it is put in both places.
    [[gnu::noinline]] void grow() {
        const uint32_t length = std::max(2 * length_, 1U);
        reserve(length);
        std::copy_n(items_.get(), length_, items_.get() + length_);
        length_ = length;
    }

    std::unique_ptr<T[]> items_;
    uint32_t length_ = 0;
    uint32_t capacity_ = 0;
};

}  // namespace ronic
