// The command's own messages, which go to standard error.
#pragma once

#include <cstdio>
#include <string_view>

namespace ronic::app {

// Any thread may call it.
inline void report(std::string_view line) {
    std::fprintf(stderr, "ronic: %.*s\n", static_cast<int>(line.size()), line.data());
}

}  // namespace ronic::app
