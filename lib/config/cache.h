// The keys of the cache model.
#pragma once

#include "cache/config.h"
#include "config/reader.h"

namespace ronic::config {

void read_cache(Section& section, cache::Config& config);

}  // namespace ronic::config
