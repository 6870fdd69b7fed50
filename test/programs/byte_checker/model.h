// What the memory of both ends must hold once the operations have run, worked out without a NIC.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "byte_checker/operation.h"
#include "common/random.h"

namespace programs {

// Indexes everything of which each end has one.
using Side = size_t;
constexpr Side kClient = 0;
constexpr Side kServer = 1;

constexpr Side other(Side side) {
    return 1 - side;
}

using Image = std::vector<uint8_t>;

class Model {
public:
    explicit Model(size_t memory_bytes);

    // Starts a round: gives every byte of both ends a new value.
    void scramble(Random& random);

    void apply(Side requester, const Operation& operation);

    const Image& before(Side side) const { return before_[side]; }
    const Image& after(Side side) const { return after_[side]; }
    uint64_t word_at(Side side, uint32_t offset) const;

private:
    void apply_atomic(Side requester, const Operation& operation);

    std::array<Image, 2> before_;
    std::array<Image, 2> after_;
};

// The concatenation of `pieces`.
Image gather(std::span<const uint8_t> memory, const Pieces& pieces);

}  // namespace programs
