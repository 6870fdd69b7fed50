// Reads the name of a controller or a policy, which is built in or else a plugin's.
#pragma once

#include "config/reader.h"

namespace ronic::config {

struct PartName {
    // Of the parts that will do, with those of the plugins loaded so far.
    std::vector<std::string> (*names)();

    // Returns it as the part spells it.
    std::string operator()(const Value& value) const;

    // A part's own keys may be given where it is not chosen, such as before a variant that does.
    void load_those_with_keys_in(const Section& section) const;
};

}  // namespace ronic::config
