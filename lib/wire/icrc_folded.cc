// The ICRC by folding, after Gopal and others, "Fast CRC Computation for Generic Polynomials Using
// PCLMULQDQ Instruction" (Intel, 2009). Multiplying a block by x^D modulo the polynomial moves it D
// bits along the message without changing the CRC, so blocks are moved onto later ones until one
// is left.
#include "wire/icrc_kernels.h"

#if defined(__x86_64__)
#include <immintrin.h>

#include <algorithm>
#include <cstring>

#define RONIC_FOLDING [[gnu::target("avx2,pclmul")]]

namespace ronic::wire {
namespace {

constexpr size_t kBlock = sizeof(__m128i);
constexpr size_t kRow = 8 * kBlock;

// All constants are bit-reflected, as the CRC is.
constexpr uint32_t kPolynomial = 0xedb88320;
constexpr int64_t kFullPolynomial = (int64_t{kPolynomial} << 1) | 1;
constexpr int64_t kBarrettQuotient = 0x1f7011641;  // x^64 divided by the polynomial.

// x^exponent modulo the polynomial, shifted for a reflected multiply.
consteval int64_t power_of_x(size_t exponent) {
    uint32_t remainder = 1U << 31;
    for (; exponent != 0; --exponent) {
        remainder = (remainder >> 1) ^ ((remainder & 1) != 0 ? kPolynomial : 0);
    }
    return int64_t{remainder} << 1;
}

template <size_t kBytes>
RONIC_FOLDING __m128i distance() {
    return _mm_set_epi64x(power_of_x((8 * kBytes) - 32), power_of_x((8 * kBytes) + 32));
}

// Moves `earlier` on by kBytes and adds it to `later`.
template <size_t kBytes>
RONIC_FOLDING __m128i fold(__m128i earlier, __m128i later) {
    const __m128i by = distance<kBytes>();
    return _mm_clmulepi64_si128(earlier, by, 0x00) ^ _mm_clmulepi64_si128(earlier, by, 0x11) ^
           later;
}

// In assembly, so that the compiler may not use VPCLMULQDQ in the code that all processors run.
template <int kHalves>
RONIC_FOLDING __m256i multiply(__m256i left, __m256i right) {
    __m256i product;
    asm("vpclmulqdq %3, %2, %1, %0" : "=x"(product) : "x"(left), "x"(right), "i"(kHalves));
    return product;
}

template <size_t kBytes>
RONIC_FOLDING __m256i fold(__m256i earlier, __m256i later) {
    const __m256i by = _mm256_broadcastsi128_si256(distance<kBytes>());
    return multiply<0x00>(earlier, by) ^ later ^ multiply<0x11>(earlier, by);
}

RONIC_FOLDING __m128i load_block(const void* at) {
    return _mm_loadu_si128(static_cast<const __m128i*>(at));
}

// What one multiplication takes: one block, or with VPCLMULQDQ two.
struct Narrow {
    using Lane = __m128i;

    RONIC_FOLDING static Lane load(const void* at) { return load_block(at); }
    RONIC_FOLDING static Lane from_block(__m128i block) { return block; }
    RONIC_FOLDING static __m128i to_block(Lane lane) { return lane; }
};

struct Wide {
    using Lane = __m256i;

    RONIC_FOLDING static Lane load(const void* at) {
        return _mm256_loadu_si256(static_cast<const Lane*>(at));
    }
    RONIC_FOLDING static Lane from_block(__m128i block) { return _mm256_zextsi128_si256(block); }
    RONIC_FOLDING static __m128i to_block(Lane lane) {
        return fold<kBlock>(_mm256_castsi256_si128(lane), _mm256_extracti128_si256(lane, 1));
    }
};

RONIC_FOLDING __m128i masked_block(ConstBytes packet, const IcrcMask& mask, size_t at) {
    return load_block(&packet[at]) | load_block(&mask[std::min(at, kMaskedSize)]);
}

RONIC_FOLDING __m128i as_block(uint32_t crc) {
    return _mm_cvtsi32_si128(static_cast<int>(~crc));
}

// Reads a packet that is in place.
template <typename Width>
struct MaskedReader {
    const std::byte* packet;
    const IcrcMask& mask;

    RONIC_FOLDING auto read(size_t at) const { return Width::load(packet + at); }
    RONIC_FOLDING auto read_head(size_t at) const {
        return at < kMaskedSize ? read(at) | Width::load(&mask[at]) : read(at);
    }
};

// Copies a payload as it reads it. The multiplier is the bottleneck, so the copy is nearly free.
template <typename Width>
struct CopyingReader {
    const std::byte* source;
    std::byte* destination;

    RONIC_FOLDING auto read(size_t at) const {
        const auto lane = Width::load(source + at);
        std::memcpy(destination + at, &lane, sizeof lane);
        return lane;
    }
    RONIC_FOLDING auto read_head(size_t at) const { return read(at); }
};

// Folds the first half of kBytes of lanes onto the second, until one is left.
template <typename Width, size_t kBytes>
[[gnu::always_inline]] RONIC_FOLDING inline __m128i join(typename Width::Lane* lanes) {
    constexpr size_t kHalf = kBytes / 2 / sizeof(*lanes);
    if constexpr (kHalf == 0) {
        return Width::to_block(lanes[0]);
    } else {
#pragma GCC unroll 4
        for (size_t lane = 0; lane < kHalf; ++lane) {
            lanes[lane] = fold<kBytes / 2>(lanes[lane], lanes[lane + kHalf]);
        }
        return join<Width, kBytes / 2>(lanes);
    }
}

// Continues `crc` over whole rows, as far as one block. A row of sums keeps the multiplier busy.
template <typename Width, typename Reader>
RONIC_FOLDING __m128i fold_rows(Reader reader, size_t size, uint32_t crc) {
    constexpr size_t kLane = sizeof(typename Width::Lane);
    typename Width::Lane sums[kRow / kLane];
#pragma GCC unroll 8
    for (size_t lane = 0; lane < kRow / kLane; ++lane) {
        sums[lane] = reader.read_head(lane * kLane);
    }
    sums[0] ^= Width::from_block(as_block(crc));
    for (size_t at = kRow; at != size; at += kRow) {
#pragma GCC unroll 8
        for (size_t lane = 0; lane < kRow / kLane; ++lane) {
            sums[lane] = fold<kRow>(sums[lane], reader.read(at + (lane * kLane)));
        }
    }
    return join<Width, kRow>(sums);
}

// Appends the last `count` bytes of `last`. That pushes as many out of the front of `sum`, and they
// are folded back in.
RONIC_FOLDING __m128i fold_tail(__m128i sum, __m128i last, size_t count) {
    const __m128i positions = _mm_setr_epi8(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    // A shuffle gives zero where the index is negative, and otherwise reads its low four bits.
    const __m128i from = _mm_add_epi8(positions, _mm_set1_epi8(static_cast<char>(count - kBlock)));
    const __m128i pushed_out = _mm_shuffle_epi8(sum, from);
    const __m128i kept = _mm_shuffle_epi8(sum, from ^ _mm_set1_epi8(static_cast<char>(0x80)));
    return fold<kBlock>(pushed_out, _mm_blendv_epi8(last, kept, from));
}

// From 128 bits to 96, to 64, and by Barrett's reduction to 32.
RONIC_FOLDING uint32_t reduce(__m128i sum) {
    const __m128i low_word = _mm_cvtsi32_si128(-1);
    const __m128i powers = _mm_set_epi64x(power_of_x(64), power_of_x(96));
    sum = _mm_clmulepi64_si128(sum, powers, 0x00) ^ _mm_srli_si128(sum, 8);
    sum = _mm_clmulepi64_si128(sum & low_word, powers, 0x10) ^ _mm_srli_si128(sum, 4);
    const __m128i barrett = _mm_set_epi64x(kFullPolynomial, kBarrettQuotient);
    const __m128i quotient = _mm_clmulepi64_si128(sum & low_word, barrett, 0x00) & low_word;
    sum ^= _mm_clmulepi64_si128(quotient, barrett, 0x10);
    return ~static_cast<uint32_t>(_mm_extract_epi32(sum, 1));
}

// `sum` stands for the packet's first `at` bytes.
RONIC_FOLDING uint32_t finish(__m128i sum, ConstBytes packet, size_t at) {
    const IcrcMask& mask = icrc_mask_for(packet);
    for (; at + kBlock <= packet.size(); at += kBlock) {
        sum = fold<kBlock>(sum, masked_block(packet, mask, at));
    }
    if (at != packet.size()) {
        sum =
            fold_tail(sum, masked_block(packet, mask, packet.size() - kBlock), packet.size() - at);
    }
    return reduce(sum);
}

template <typename Width>
RONIC_FOLDING uint32_t fold_packet(ConstBytes packet) {
    const IcrcMask& mask = icrc_mask_for(packet);
    const size_t rows = packet.size() - (packet.size() % kRow);
    if (rows == 0) {
        return finish(masked_block(packet, mask, 0) ^ as_block(kIcrcSeed), packet, kBlock);
    }
    const MaskedReader<Width> reader{packet.data(), mask};
    return finish(fold_rows<Width>(reader, rows, kIcrcSeed), packet, rows);
}

template <typename Width>
RONIC_FOLDING uint32_t copy_and_fold(ConstBytes packet, Bytes payload, const std::byte* source) {
    const size_t rows = payload.size() - (payload.size() % kRow);
    std::copy(source + rows, source + payload.size(), payload.data() + rows);
    if (rows == 0) {
        return fold_packet<Width>(packet);
    }
    const auto headers = static_cast<size_t>(payload.data() - packet.data());
    const uint32_t crc = fold_packet<Width>(packet.first(headers));
    const CopyingReader<Width> reader{source, payload.data()};
    return finish(fold_rows<Width>(reader, rows, crc), packet, headers + rows);
}

}  // namespace

Folding best_folding() {
    __builtin_cpu_init();
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("pclmul")) {
        return Folding::kNone;
    }
    return __builtin_cpu_supports("vpclmulqdq") ? Folding::kWide : Folding::kNarrow;
}

uint32_t folded_icrc(Folding folding, ConstBytes packet) {
    return folding == Folding::kWide ? fold_packet<Wide>(packet) : fold_packet<Narrow>(packet);
}

uint32_t folded_copy_icrc(Folding folding, ConstBytes packet, Bytes payload,
                          const std::byte* source) {
    return folding == Folding::kWide ? copy_and_fold<Wide>(packet, payload, source)
                                     : copy_and_fold<Narrow>(packet, payload, source);
}

}  // namespace ronic::wire

#endif
