// Carries out --set on a file that may have variables and variants.
#pragma once

#include "config/node.h"

namespace ronic::config {

// Whether a top-level key is about the sweep, and so no part of a scenario.
bool is_plan_key(std::string_view key);

// What is assigned holds in every variant, and a swept variable stays a list.
void override_plan(Node& root, const std::vector<std::string>& assignments);

}  // namespace ronic::config
