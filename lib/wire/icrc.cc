#include "wire/icrc.h"

#include <isa-l/crc.h>

#include <algorithm>
#include <array>

#include "wire/layout.h"

namespace ronic::wire {
namespace {

// The CRC of the eight 0xff bytes that stand in for InfiniBand's local route header.
constexpr uint32_t kSeed = 0x2144df1c;

// A small packet is copied whole, so that one CRC call covers it.
constexpr size_t kWholeCopyLimit = 256;
constexpr size_t kHeadCopy = 64;
constexpr size_t kBthVariantByte = 4;

uint32_t extend(uint32_t crc, ConstBytes bytes) {
    return crc32_gzip_refl(crc, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
}

void mask_variant_fields(std::byte* network) {
    constexpr uint8_t kOnes = 0xff;
    std::byte* transport = nullptr;
    if (ip_version(network) == 4) {
        store8(network + ipv4::kTos, kOnes);
        store8(network + ipv4::kTtl, kOnes);
        store16(network + ipv4::kChecksum, 0xffff);
        transport = network + ipv4::kSize;
    } else {
        constexpr uint32_t kClassAndFlowLabel = 0x0fffffff;
        store32(network, load32(network) | kClassAndFlowLabel);
        store8(network + ipv6::kHopLimit, kOnes);
        transport = network + ipv6::kSize;
    }
    store16(transport + udp::kChecksum, 0xffff);
    store8(transport + udp::kSize + kBthVariantByte, kOnes);
}

}  // namespace

uint32_t compute_icrc(ConstBytes packet) {
    alignas(64) std::array<std::byte, kWholeCopyLimit> head;
    if (packet.size() <= kWholeCopyLimit) {
        // memmove, because GCC turns a memcpy with a small bound into a slow `rep movsq`.
        std::memmove(head.data(), packet.data(), packet.size());
        mask_variant_fields(head.data());
        return extend(kSeed, {head.data(), packet.size()});
    }
    std::memcpy(head.data(), packet.data(), kHeadCopy);
    mask_variant_fields(head.data());
    return extend(extend(kSeed, {head.data(), kHeadCopy}), packet.subspan(kHeadCopy));
}

void seal(Bytes frame) {
    const size_t start = network_offset(frame.data());
    const size_t end = frame.size() - kIcrcSize;
    store_raw<uint32_t>(&frame[end], htole32(compute_icrc(frame.subspan(start, end - start))));
}

}  // namespace ronic::wire
