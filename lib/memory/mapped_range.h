// Bytes that one key grants and one mapping holds. It spares a run of accesses the full check, and
// is good only until the keys change.
#pragma once

#include <cstddef>
#include <cstdint>

namespace ronic::memory {

struct MappedRange {
    uint32_t key = 0;
    uint64_t iova = 0;
    uint64_t length = 0;
    std::byte* bytes = nullptr;

    // Null unless it has them all. `size` is not zero.
    std::byte* find(uint32_t wanted_key, uint64_t address, uint64_t size) const {
        const uint64_t offset = address - iova;
        const bool has = wanted_key == key && offset < length && size <= length - offset;
        return has ? bytes + offset : nullptr;
    }
};

}  // namespace ronic::memory
