// A daemon's settings, from the defaults, a file and the command line, in that order.
#pragma once

#include <optional>

#include "config/node.h"
#include "config/settings.h"
#include "config/topology.h"

namespace ronic::config {

struct Sources {
    std::optional<std::string> file;       // --config
    std::optional<std::string> interface;  // --iface
    std::vector<std::string> assignments;  // --set

    bool any() const { return file || interface || !assignments.empty(); }
};

enum class Clock : uint8_t { kReal, kVirtual };

struct Purpose {
    Clock clock;
    Files& files;
    uint64_t seed = 1;  // Unless the configuration has its own.
};

// All but what only a simulation reads.
Settings read_settings(const Node& root, const Purpose& purpose);

// Throws Error at the first mistake.
Settings load(const Sources& sources);

// As if the assignments had followed all that `settings` came from. No file is read again.
// A key alone is taken out.
Settings changed(const Settings& settings, const std::vector<std::string>& assignments);

}  // namespace ronic::config
