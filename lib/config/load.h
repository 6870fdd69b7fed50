// A daemon's settings, from the defaults, a file and the command line, in that order.
#pragma once

#include <optional>

#include "config/node.h"
#include "config/settings.h"

namespace ronic::config {

struct Sources {
    std::optional<std::string> file;       // --config
    std::optional<std::string> interface;  // --iface
    std::vector<std::string> assignments;  // --set

    bool any() const { return file || interface || !assignments.empty(); }
};

// Throws Error at the first mistake.
Settings load(const Sources& sources);

// As if the assignments had followed all that `settings` came from. No file is read again.
// A key alone is taken out.
Settings changed(const Settings& settings, const std::vector<std::string>& assignments);

}  // namespace ronic::config
