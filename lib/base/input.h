// Opening and reading a file that a user has named, which may be a pipe, a device or endless.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "base/descriptor.h"

namespace ronic {

// As open(2) does, it leaves errno and returns nothing if it fails. But where that would wait for
// ever at a named pipe that has no writer, this throws std::runtime_error after half a second.
Descriptor open_input(const std::string& path);

// These two throw std::runtime_error, which starts with the path.
void read_in_blocks(const std::string& path, const std::function<void(std::string_view)>& take);
std::string read_whole_file(const std::string& path, size_t most_bytes);

}  // namespace ronic
