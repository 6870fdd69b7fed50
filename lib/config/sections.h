// The keys of each module's settings.
#pragma once

#include "config/reader.h"
#include "config/settings.h"
#include "config/topology.h"

namespace ronic::config {

// The sections that stand at the top for every NIC, and again under a NIC for that one alone.
void read_stage_sections(Section& section, nic::Config& config, Files& files);

// A NIC's plain keys about its link and its identity.
void read_link_keys(Section& section, nic::Config& config);
void read_identity_keys(Section& section, nic::Config& config);

// What belongs to no NIC.
void read_daemon_sections(Section& section, Settings& settings);

}  // namespace ronic::config
