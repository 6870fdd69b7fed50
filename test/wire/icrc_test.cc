// Which bits the ICRC covers, and its value beside a plain reading of the specification.

#include "wire/icrc.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <algorithm>
#include <climits>
#include <map>

#include "base/random.h"
#include "base/units.h"
#include "test/wire/frames.h"
#include "wire/icrc_kernels.h"

namespace ronic::wire::test {
namespace {

// From the IP header to the last pad byte.
Buffer covered_bytes(Family family, size_t payload_size) {
    const Buffer frame = build(plain_send(family, payload_size));
    return {frame.begin() + kEthernetSize, frame.end() - kIcrcSize};
}

// The bits that may change on the way, by offset from the IP header.
// The numbers are spelt out so that a mistake in wire/layout.h cannot cancel itself.
std::map<size_t, std::byte> variant_bits(Family family) {
    constexpr std::byte kAll{0xff};
    if (family == Family::kV4) {
        return {
            {1, kAll},               // DSCP and ECN
            {8, kAll},               // TTL
            {10, kAll}, {11, kAll},  // IP checksum
            {26, kAll}, {27, kAll},  // UDP checksum
            {32, kAll},              // FECN, BECN and the reserved bits of the BTH
        };
    }
    return {
        {0, std::byte{0x0f}},
        {1, kAll},
        {2, kAll},
        {3, kAll},  // Traffic class and flow label
        {7, kAll},  // Hop limit
        {46, kAll},
        {47, kAll},  // UDP checksum
        {52, kAll},  // FECN, BECN and the reserved bits of the BTH
    };
}

// A bit at a time, and owing nothing to ISA-L or to the precomputed seed.
uint32_t reference_icrc(Family family, Buffer packet) {
    constexpr uint32_t kPolynomial = 0xedb88320;
    constexpr size_t kLocalRouteHeaderSize = 8;
    for (const auto& [offset, bits] : variant_bits(family)) {
        packet[offset] |= bits;
    }
    packet.insert(packet.begin(), kLocalRouteHeaderSize, std::byte{0xff});
    uint32_t crc = UINT32_MAX;
    for (const std::byte byte : packet) {
        crc ^= std::to_integer<uint32_t>(byte);
        for (int bit = 0; bit < CHAR_BIT; ++bit) {
            crc = (crc >> 1) ^ ((crc & 1) != 0 ? kPolynomial : 0);
        }
    }
    return ~crc;
}

class Icrc : public testing::TestWithParam<Family> {};

TEST_P(Icrc, EqualsTheReferenceAtEverySize) {
    constexpr size_t kLongestPayload = 4096;
    constexpr size_t kEveryByteUpTo = 512;
    for (size_t size = 0; size <= kLongestPayload; size += size < kEveryByteUpTo ? 1 : 4) {
        const Buffer packet = covered_bytes(GetParam(), size);
        ASSERT_EQ(compute_icrc(packet), reference_icrc(GetParam(), packet)) << size;
        ASSERT_EQ(portable_icrc(packet), reference_icrc(GetParam(), packet)) << size;
#if defined(__x86_64__)
        for (const Folding folding : foldings_here()) {
            ASSERT_EQ(folded_icrc(folding, packet), portable_icrc(packet)) << size;
        }
#endif
    }
}

#if defined(__x86_64__)
Buffer random_bytes(Random& random, size_t size) {
    Buffer bytes(size);
    std::ranges::generate(bytes, [&] { return static_cast<std::byte>(random.next()); });
    return bytes;
}

// Of any bytes, at any alignment, with any headers before the payload. Each buffer ends where its
// bytes do, so that a sanitizer sees a kernel run past.
void check_fused_kernels(Folding folding, Random& random) {
    const size_t offset = random.below(kCacheLine);
    const size_t headers = 60 + (4 * random.below(10));
    const size_t size = random.chance(0.3) ? 256U << random.below(5) : random.below(4097);
    Buffer buffer = random_bytes(random, offset + headers + round_up<size_t>(size, 4));
    const Bytes packet = Bytes(buffer).subspan(offset);
    packet[0] = random.chance(0.5) ? std::byte{0x45} : std::byte{0x60};

    const Buffer source = random_bytes(random, offset + size);
    Buffer expected = buffer;
    std::copy_n(source.data() + offset, size, expected.data() + offset + headers);
    const uint32_t icrc = portable_icrc(ConstBytes(expected).subspan(offset));
    const Bytes payload = packet.subspan(headers, size);
    RC_ASSERT(folded_copy_icrc(folding, packet, payload, source.data() + offset) == icrc);
    RC_ASSERT(std::ranges::equal(buffer, expected));

    const Buffer other = random_bytes(random, random.chance(0.5) ? size : random.below(4097));
    Buffer copy(other.size());
    RC_ASSERT(folded_icrc(folding, packet, {copy.data(), other.data(), other.size()}) == icrc);
    RC_ASSERT(std::ranges::equal(copy, other));
}

RC_GTEST_PROP(FusedKernels, GiveIsalsResultAndAnExactCopy, (uint64_t seed)) {
    Random random(seed);
    for (const Folding folding : foldings_here()) {
        for (int count = 0; count < 10; ++count) {
            check_fused_kernels(folding, random);
        }
    }
}
#endif

TEST_P(Icrc, FillingAndSealingInOnePassGivesTheSameFrameAtEverySize) {
    for (size_t size = 0; size <= 4096; ++size) {
        const Buffer expected = build(plain_send(GetParam(), size));
        Frame parsed;
        ASSERT_EQ(parsed.parse(expected), ParseResult::kOk);
        Buffer frame = expected;
        const Bytes payload = Bytes(frame).subspan(parsed.payload().data() - expected.data(), size);
        std::ranges::fill(payload, std::byte{0xee});
        std::ranges::fill(Bytes(frame).last(kIcrcSize), std::byte{0xee});
        fill_and_seal(frame, payload, parsed.payload().data());
        ASSERT_EQ(frame, expected) << size;
    }
}

TEST_P(Icrc, ChangesWithEveryBitButTheVariantOnes) {
    std::map<size_t, std::byte> variant = variant_bits(GetParam());
    // Short and long packets take different paths. Both sizes need a pad, which is covered too.
    for (const size_t payload_size : {5, 1021}) {
        Buffer packet = covered_bytes(GetParam(), payload_size);
        const uint32_t original = compute_icrc(packet);
        for (size_t bit = 0; bit < packet.size() * CHAR_BIT; ++bit) {
            const size_t offset = bit / CHAR_BIT;
            const std::byte flip = std::byte{1} << (bit % CHAR_BIT);
            packet[offset] ^= flip;
            ASSERT_EQ(compute_icrc(packet) == original, (variant[offset] & flip) == flip)
                << "byte " << offset << ", bit " << bit % CHAR_BIT << " of " << packet.size();
            packet[offset] ^= flip;
        }
    }
}

TEST_P(Icrc, DoesNotCoverTheEthernetHeaderOrItsTag) {
    Contents contents = plain_send(GetParam(), 8);
    const Buffer direct = build(contents);
    contents.path.vlan_tag = 0x6005;
    std::swap(contents.path.source_mac, contents.path.destination_mac);
    const Buffer forwarded = build(contents);
    EXPECT_TRUE(std::ranges::equal(std::span(direct).last(kIcrcSize),
                                   std::span(forwarded).last(kIcrcSize)));
}

TEST_P(Icrc, AFrameWithAnyBitOfItsIcrcWrongIsNotAccepted) {
    const Buffer sound = build(plain_send(GetParam(), 8));
    ASSERT_TRUE(is_accepted(sound));
    for (size_t bit = 0; bit < kIcrcSize * CHAR_BIT; ++bit) {
        Buffer bytes = sound;
        bytes[bytes.size() - kIcrcSize + bit / CHAR_BIT] ^= std::byte{1} << (bit % CHAR_BIT);
        EXPECT_FALSE(is_accepted(bytes)) << bit;
    }
}

INSTANTIATE_TEST_SUITE_P(Wire, Icrc, testing::Values(Family::kV4, Family::kV6),
                         [](const testing::TestParamInfo<Family>& family) {
                             return family.param == Family::kV4 ? "Ipv4" : "Ipv6";
                         });

}  // namespace
}  // namespace ronic::wire::test
