// From a program's address vector to the headers and the priority of its frames.
#pragma once

#include "hostif/commands.h"
#include "nic/nic.h"
#include "wire/route.h"

namespace ronic::nic {

// Throws if the vector is unfit for RoCE or the peer cannot be found; may block as Nic::resolve
// does. The source port is left to the QP.
wire::Path make_path(const Nic& nic, const hostif::AddressVector& address);

// The top three bits of the DSCP if there is one, or else the service level.
uint8_t priority_of(const hostif::AddressVector& address);

}  // namespace ronic::nic
