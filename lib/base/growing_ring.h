// The latest items of a sequence, by their running indices. It takes no memory until it is used,
// and then only as much as it has had to keep at once, so that few cache lines are cycled through.
#pragma once

#include <cstdint>
#include <memory>

namespace ronic {

template <typename T>
class GrowingRing {
public:
    // Only the low 32 bits of an index count, so it may wrap there.
    T& operator[](uint64_t index) const { return items_[index & (capacity_ - 1)]; }

    // The slot for the next item, behind which `kept` stay. It may move those.
    T& place(uint64_t index, uint64_t kept) {
        if (kept >= capacity_) [[unlikely]] {
            grow(index, kept);
        }
        return (*this)[index];
    }

private:
    [[gnu::noinline]] void grow(uint64_t end, uint64_t kept) {
        const uint32_t capacity = capacity_ == 0 ? 1 : 2 * capacity_;
        auto items = std::make_unique<T[]>(capacity);
        for (uint64_t index = end - kept; index != end; ++index) {
            items[index & (capacity - 1)] = (*this)[index];
        }
        items_ = std::move(items);
        capacity_ = capacity;
    }

    std::unique_ptr<T[]> items_;
    uint32_t capacity_ = 0;
};

}  // namespace ronic
