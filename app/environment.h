// The variables that make a program, and its children, find ronic's devices.
#pragma once

#include <string>

namespace ronic::app {

// The path of the library to preload. Throws std::runtime_error if it is not where it belongs.
std::string find_verbs_library();

// Changes this process's environment, keeping what the user has put there.
void export_devices(const std::string& socket, const std::string& library);

}  // namespace ronic::app
