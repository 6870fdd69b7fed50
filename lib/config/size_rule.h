// The keys of global priorities.
#pragma once

#include "config/topology.h"
#include "sched/size_rule.h"

namespace ronic::config {

void read_size_rule(Section& section, sched::SizeRule& rule, Files& files);

}  // namespace ronic::config
