// The keys under `extensions`.
#pragma once

#include "config/reader.h"
#include "transport/extensions.h"

namespace ronic::config {

void read_extensions(Section& section, transport::Extensions& config);

}  // namespace ronic::config
