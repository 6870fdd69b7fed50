// Frames that a peer need not have sent by the rules, made as an Input says.
#pragma once

#include "test/fuzz/bench.h"

namespace ronic::fuzz {

// For the side's QP, with a PSN, a key and a length that are mostly the ones it expects.
test::FrameBytes forge_roce(Input& input, const Side& side);

// ARP, neighbour discovery, a ping or a pause, from the side's peer.
test::FrameBytes forge_other(Input& input, const Side& side);

// Makes the IPv4 checksum and the ICRC right, as far as the frame still has them.
void mend_checksums(wire::Bytes frame);

}  // namespace ronic::fuzz
