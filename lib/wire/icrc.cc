#include "wire/icrc.h"

#include <isa-l/crc.h>

#include <algorithm>

#include "wire/icrc_kernels.h"

namespace ronic::wire {
namespace {

uint32_t extend(uint32_t crc, ConstBytes bytes) {
    return crc32_gzip_refl(crc, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
}

#if defined(__x86_64__)
const Folding kFolding = best_folding();

bool folds(ConstBytes packet) {
    return kFolding != Folding::kNone && packet.size() < kLongestFolded && packet.size() % 4 == 0;
}
#endif

ConstBytes covered_part(Bytes frame) {
    return frame.first(frame.size() - kIcrcSize).subspan(network_offset(frame.data()));
}

void store_icrc(Bytes frame, uint32_t icrc) {
    store_raw<uint32_t>(frame.last(kIcrcSize).data(), htole32(icrc));
}

}  // namespace

uint32_t portable_icrc(ConstBytes packet) {
    const IcrcMask& mask = icrc_mask_for(packet);
    std::array<std::byte, kMaskedSize> head;
    const size_t head_size = std::min(packet.size(), head.size());
    for (size_t at = 0; at < head_size; ++at) {
        head[at] = packet[at] | std::byte{mask[at]};
    }
    return extend(extend(kIcrcSeed, {head.data(), head_size}), packet.subspan(head_size));
}

uint32_t compute_icrc(ConstBytes packet) {
#if defined(__x86_64__)
    if (folds(packet)) {
        return folded_icrc(kFolding, packet);
    }
#endif
    return portable_icrc(packet);
}

uint32_t compute_icrc(ConstBytes packet, const Copy& meanwhile) {
#if defined(__x86_64__)
    if (meanwhile.size != 0 && folds(packet)) {
        return folded_icrc(kFolding, packet, meanwhile);
    }
#endif
    meanwhile.make();
    return compute_icrc(packet);
}

void seal(Bytes frame) {
    store_icrc(frame, compute_icrc(covered_part(frame)));
}

void fill_and_seal(Bytes frame, Bytes payload, const std::byte* source) {
#if defined(__x86_64__)
    if (const ConstBytes packet = covered_part(frame); folds(packet)) {
        store_icrc(frame, folded_copy_icrc(kFolding, packet, payload, source));
        return;
    }
#endif
    std::copy_n(source, payload.size(), payload.data());
    seal(frame);
}

}  // namespace ronic::wire
