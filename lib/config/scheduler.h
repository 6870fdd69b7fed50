// The keys of the scheduler and its policies.
#pragma once

#include "config/reader.h"
#include "sched/config.h"

namespace ronic::config {

void read_scheduler(Section& section, sched::Config& config);

}  // namespace ronic::config
