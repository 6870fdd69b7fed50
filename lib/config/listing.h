// The settings in force, defaults included, under the keys that set them.
#pragma once

#include "config/listed.h"
#include "config/settings.h"

namespace ronic::config {

Listing list_daemon(const Settings& settings);

// The keys are those under the NIC's name. What a kernel interface or a port supplies is left out.
Listing list_nic(const NicSettings& settings);

}  // namespace ronic::config
