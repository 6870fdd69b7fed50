// The `switch` section, and what a topology decides for the NICs on it.
#pragma once

#include "config/reader.h"
#include "fabric/config.h"
#include "nic/config.h"

namespace ronic::config {

void read_switch(Section& section, fabric::SwitchConfig& config);

// The settings that every NIC of the network starts from.
void set_host_defaults(const fabric::Config& network, uint32_t mtu, nic::Config& common);

// One NIC for each host: ronic0 at 127.77.0.1, and so on.
std::vector<nic::Config> make_host_nics(const fabric::Config& network, const nic::Config& common);

fabric::NodeId host_with_address(uint32_t ipv4);

// Completes both from each other, and checks the network. Throws std::runtime_error.
void join_hosts(fabric::Config& network, const std::vector<nic::Config*>& nics);

}  // namespace ronic::config
