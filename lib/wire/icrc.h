// The invariant CRC of RoCEv2: a CRC-32 over everything that routers leave alone.
#pragma once

#include "base/copy.h"
#include "wire/bytes.h"

namespace ronic::wire {

// `packet` runs from the IP header, which has no options, to the last pad byte. It must hold at
// least the IP and UDP headers and the BTH.
uint32_t compute_icrc(ConstBytes packet);

// The same, and it makes a copy that has nothing to do with `packet`. The one keeps the multiplier
// busy and the other the cache, so together they take little longer than the ICRC alone.
uint32_t compute_icrc(ConstBytes packet, const Copy& meanwhile);

// Fills in the last four bytes of an Ethernet frame that FrameWriter built.
void seal(Bytes frame);

// Copies the frame's payload from `source` and seals it, in one pass where the processor can. The
// ICRC is that of the copy, even if `source` changes meanwhile.
void fill_and_seal(Bytes frame, Bytes payload, const std::byte* source);

}  // namespace ronic::wire
