// A program's memory, as the NIC reaches it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

namespace ronic::memory {

// Part of a program's pool, mapped here for as long as any copy of the pointer lives.
using Mapping = std::shared_ptr<std::byte>;

// One copy between the program's `address` and our `local`.
struct Piece {
    uint64_t address = 0;
    std::byte* local = nullptr;
    size_t size = 0;
    bool after_the_rest = false;  // The program must not see it before the pieces ahead of it.
};

inline constexpr size_t kMaxPieces = 128;

class AddressSpace {
public:
    virtual ~AddressSpace() = default;

    // Whole pages of the pool. Throws std::system_error if the pool does not have them, or with
    // ENOMEM if no more can be mapped. Called from the control path.
    virtual Mapping map(uint64_t pool_offset, uint64_t size) = 0;

    // At most kMaxPieces, on the data path. False if any byte could not be copied.
    virtual bool read(std::span<const Piece> pieces) = 0;
    virtual bool write(std::span<const Piece> pieces) = 0;
};

}  // namespace ronic::memory
