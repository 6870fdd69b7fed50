// The `profile` key, which stands for one of the files of config/profiles.
#pragma once

#include "config/reader.h"
#include "nic/config.h"

namespace ronic::config {

// Call it before the sections beside the key are read, so that they win over the profile.
void read_profile(Section& section, nic::Config& config);

}  // namespace ronic::config
