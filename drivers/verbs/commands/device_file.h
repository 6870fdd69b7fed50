// Stands in for /dev/infiniband/uverbsN.
#pragma once

#include <cstdint>

namespace ronic::verbs {

// A real character device that refuses every ioctl, which sends libibverbs back to write().
inline constexpr const char* kStandInDevice = "/dev/null";

// Returns the program's descriptor. The caller holds the library's lock.
int open_device(uint32_t device);

}  // namespace ronic::verbs
