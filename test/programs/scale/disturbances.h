// Things that one process does, which should not hold up the QPs of another.
#pragma once

#include <cstddef>
#include <functional>
#include <string_view>

namespace programs {

// It prepares, and calls `begin` just before the part that is to be watched. The process then
// exits.
using Disturbance = void (*)(size_t amount, const std::function<void()>& begin);

Disturbance find_disturbance(std::string_view name);

}  // namespace programs
