// The faults of the links, which change now and then until they are healed.
#pragma once

#include "test/nic/fixture/cluster.h"
#include "test/soak/dice.h"

namespace ronic::soak {

// Gives one NIC new faults or none, or takes its link down or up.
void change_weather(test::Cluster& cluster, Dice& dice);

void heal(test::Cluster& cluster);

}  // namespace ronic::soak
