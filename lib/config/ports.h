// The `port` section of a NIC.
#pragma once

#include "config/reader.h"
#include "config/settings.h"

namespace ronic::config {

// A ring's peer is returned as it was written, and not yet checked.
Port read_port(const Value& value);

}  // namespace ronic::config
