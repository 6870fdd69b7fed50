// The `nics` section: each NIC's own keys, and what must hold between NICs.
#pragma once

#include "config/reader.h"
#include "config/settings.h"
#include "config/topology.h"

namespace ronic::config {

// DPDK has room for no more ports.
inline constexpr size_t kMaxNics = 32;

// The origin of what nobody wrote. A conflict is never blamed on it.
inline constexpr std::string_view kDefaultOrigin = "the default configuration";

// Each NIC starts from `common`, with a seed of its own drawn from that one's.
std::vector<NicSettings> read_nics(const Value& value, const nic::Config& common, Files& files);

// The NICs of a topology's hosts. `changes`, the `nics` section, may set some apart from the rest.
std::vector<NicSettings> read_host_nics(const std::optional<Value>& changes,
                                        fabric::Config& network, const nic::Config& common,
                                        Files& files);

uint32_t roce_mtu(const Value& value);

}  // namespace ronic::config
