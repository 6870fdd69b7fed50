// A copy that is still to be made.
#pragma once

#include <cstddef>
#include <cstring>

namespace ronic {

struct Copy {
    std::byte* to = nullptr;
    const std::byte* from = nullptr;
    size_t size = 0;

    void make() const {
        if (size != 0) {
            std::memcpy(to, from, size);
        }
    }

    Copy after(size_t bytes) const { return {to + bytes, from + bytes, size - bytes}; }
};

}  // namespace ronic
