// The keys under `extensions`.
#pragma once

#include "config/topology.h"
#include "transport/extensions.h"

namespace ronic::config {

void read_extensions(Section& section, transport::Extensions& config, Files& files);

}  // namespace ronic::config
