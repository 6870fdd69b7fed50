// The powers of x by which icrc_folded.cc moves a block along a packet.
#pragma once

#include <algorithm>

#include "wire/icrc_kernels.h"

namespace ronic::wire::folding {

inline constexpr size_t kBlock = 16;
inline constexpr size_t kRow = 8 * kBlock;
inline constexpr size_t kWord = sizeof(uint32_t);
static_assert(2 * kRow == kLongestHead);

// All constants are bit-reflected, as the CRC is.
inline constexpr uint32_t kPolynomial = 0xedb88320;

constexpr uint32_t times_power_of_x(uint32_t remainder, size_t exponent) {
    for (; exponent != 0; --exponent) {
        remainder = (remainder >> 1) ^ ((remainder & 1) != 0 ? kPolynomial : 0);
    }
    return remainder;
}

inline constexpr uint32_t kOne = 1U << 31;

// x^95 divided by the polynomial.
consteval uint64_t barrett_quotient() {
    uint64_t quotient = 0;
    for (size_t bit = 0; bit < 64; ++bit) {
        quotient |= uint64_t{times_power_of_x(kOne, 31 + bit) & 1} << bit;
    }
    return quotient;
}

// What the two halves of a block are multiplied by. The multiplier itself adds 33 bits.
struct alignas(kBlock) Distance {
    uint64_t first_half = 0;
    uint64_t second_half = 0;
};

template <size_t kCount>
consteval std::array<Distance, kCount> distances(size_t first_bytes, size_t step_bytes) {
    std::array<Distance, kCount> table;
    uint32_t power = times_power_of_x(kOne, (8 * first_bytes) - 33);
    for (Distance& each : table) {
        each = {times_power_of_x(power, 64), power};
        power = times_power_of_x(power, 8 * step_bytes);
    }
    return table;
}

// For a block with so many words after it. The eight bytes beyond are where reduce() wants a sum.
inline constexpr auto kToEnd = distances<kLongestHead / kWord>(8, kWord);
// By one row, two rows, and so on.
inline constexpr auto kByRows = distances<kLongestFolded / kRow>(kRow, kRow);

inline constexpr auto kByHalfRow = distances<1>(kRow / 2, 0);
// For each block of the last row.
inline constexpr auto kRowToEnd = [] {
    auto table = distances<kRow / kBlock>(8, kBlock);
    std::ranges::reverse(table);
    return table;
}();

}  // namespace ronic::wire::folding
