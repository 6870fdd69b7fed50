// The keys that say who may use a daemon: `access`, `sockets` and `quotas`.
#pragma once

#include "config/reader.h"
#include "config/settings.h"

namespace ronic::config {

void read_access(Section& section, control::Access& access);
void read_quotas(Section& section, control::Quotas& quotas);

// `sockets` maps a name to each socket's keys.
std::vector<control::GuestSocket> read_sockets(const Value& sockets,
                                               const std::vector<NicSettings>& nics);

}  // namespace ronic::config
