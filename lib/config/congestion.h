// The `congestion` section. Each controller's own keys come from its file.
#pragma once

#include "cc/config.h"
#include "config/reader.h"

namespace ronic::config {

void read_congestion(Section& section, cc::Config& config);

}  // namespace ronic::config
