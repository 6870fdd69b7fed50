// Checks that the schedulers' credits are neither made nor lost.
#pragma once

#include "nic/nic.h"

namespace ronic::soak {

// At any time.
void check_credits_in_bounds(const nic::Nic& nic);

// Once the NIC has nothing to send.
void check_credits_returned(const nic::Nic& nic);

}  // namespace ronic::soak
