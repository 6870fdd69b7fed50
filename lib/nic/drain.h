// Lets the work that NICs have taken on finish, before a daemon ends.
#pragma once

#include "nic/nic.h"

namespace ronic::nic {

// From now on the NIC takes no new WQE from any send queue.
void close_doorbells(const Nic& nic);

// How many QPs have WQEs that the NIC has taken and not yet completed.
size_t unfinished_qps(const Nic& nic);

}  // namespace ronic::nic
