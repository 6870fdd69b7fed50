// The settings that a NIC with several shards cannot honour, since each shard sees only its own
// part of the link.
#pragma once

#include <optional>

#include "nic/config.h"

namespace ronic::nic {

// A sentence that names the key, if `config` has several shards and such a setting.
std::optional<std::string> objection_to_shards(const Config& config);

}  // namespace ronic::nic
