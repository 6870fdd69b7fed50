// The implementations behind compute_icrc(), which picks one for the processor it runs on.
#pragma once

#include <array>
#include <vector>

#include "base/copy.h"
#include "wire/layout.h"
#include "wire/opcode.h"

namespace ronic::wire {

// ISA-L's CRC over a masked copy of the headers. It runs everywhere.
uint32_t portable_icrc(ConstBytes packet);

inline constexpr size_t kLongestFolded = 8192;

#if defined(__x86_64__)
// Our own carry-less folding, which masks as it loads. It multiplies 128 bits at a time; does the
// same with fewer additions; multiplies 256, which ISA-L 2.30 cannot; or multiplies 512.
enum class Folding : uint8_t { kNone, kNarrow, kTernary, kWide, kWidest };

bool can_fold(Folding folding);
// Those that this processor has, the slowest first.
std::vector<Folding> foldings_here();
Folding best_folding();

// A packet must be whole words, as every sound one is, and shorter than kLongestFolded.
uint32_t folded_icrc(Folding folding, ConstBytes packet);
uint32_t folded_icrc(Folding folding, ConstBytes packet, const Copy& meanwhile);
// Fills `payload`, which only the pad follows in `packet`, from `source` in the same pass.
uint32_t folded_copy_icrc(Folding folding, ConstBytes packet, Bytes payload,
                          const std::byte* source);
#endif

// The bytes to OR over the start of a packet: ones where a router may change it. Every such field
// lies in the first kMaskedSize bytes; the zeros after them spare a vector loop any test.
inline constexpr size_t kMaskedSize = 64;
inline constexpr size_t kLongestHead = 256;
using IcrcMask = std::array<uint8_t, kLongestHead>;

// Up to the end of the BTH.
inline size_t masked_size(ConstBytes packet) {
    return (ip_version(packet.data()) == 4 ? ipv4::kSize : ipv6::kSize) + udp::kSize + kBthSize;
}

constexpr IcrcMask make_icrc_mask(bool v4) {
    constexpr uint8_t kOnes = 0xff;
    constexpr size_t kBthVariantByte = 4;
    IcrcMask mask{};
    if (v4) {
        mask[ipv4::kTos] = kOnes;
        mask[ipv4::kTtl] = kOnes;
        mask[ipv4::kChecksum] = kOnes;
        mask[ipv4::kChecksum + 1] = kOnes;
    } else {
        // The traffic class and the flow label, which follow the version.
        mask = {0x0f, kOnes, kOnes, kOnes};
        mask[ipv6::kHopLimit] = kOnes;
    }
    const size_t transport = v4 ? ipv4::kSize : ipv6::kSize;
    mask[transport + udp::kChecksum] = kOnes;
    mask[transport + udp::kChecksum + 1] = kOnes;
    mask[transport + udp::kSize + kBthVariantByte] = kOnes;
    return mask;
}

inline const IcrcMask& icrc_mask_for(ConstBytes packet) {
    static constexpr IcrcMask kV4 = make_icrc_mask(true);
    static constexpr IcrcMask kV6 = make_icrc_mask(false);
    return ip_version(packet.data()) == 4 ? kV4 : kV6;
}

// The CRC of the eight 0xff bytes that stand in for InfiniBand's local route header.
inline constexpr uint32_t kIcrcSeed = 0x2144df1c;

}  // namespace ronic::wire
