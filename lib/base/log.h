// Where a module reports what a person should know: one line a call, from any thread.
#pragma once

#include <functional>
#include <string_view>

namespace ronic {

using Log = std::function<void(std::string_view line)>;

}  // namespace ronic
