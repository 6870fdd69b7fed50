// How long a QP may take to acknowledge, as the device tells programs and the CM tells peers.
#pragma once

#include <cstdint>

namespace ronic::wire {

// 4.096 us times two to this power: 134 ms, as Soft-RoCE says of its own. A daemon that shares its
// core may answer that late.
inline constexpr uint8_t kAckDelayExponent = 15;

}  // namespace ronic::wire
