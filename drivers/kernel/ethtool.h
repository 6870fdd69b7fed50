// What `ethtool` would say of an interface. Any user may ask.
#pragma once

#include <map>
#include <string>

#include "base/units.h"

namespace ronic::kernel {

// By the kernel's names, such as rx-gro.
struct Feature {
    bool on = false;
    bool changeable = false;
};

// These two are empty if the driver does not tell.
std::map<std::string, Feature> features_of(const std::string& interface);
std::string driver_of(const std::string& interface);
// Unlimited if the driver does not tell, or there is no wire.
BitRate speed_of(const std::string& interface);

}  // namespace ronic::kernel
