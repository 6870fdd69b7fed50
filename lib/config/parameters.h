// Reads a key that a controller or a policy has declared.
#pragma once

#include "base/parameter.h"
#include "config/parsers.h"

namespace ronic::config {

// Nothing if the key is not there. `in_force` is what a listing shows.
inline std::optional<double> read_parameter(Section& section, const Parameter& parameter,
                                            double in_force) {
    const auto read_as = [&](auto value, const auto& parser) {
        section.read(parameter.name, value, parser);
        return section.find(parameter.name) ? std::optional<double>(value) : std::nullopt;
    };
    if (parameter.is_flag) {
        return read_as(in_force != 0, boolean);
    }
    if (parameter.is_whole) {
        return read_as(
            static_cast<uint64_t>(in_force),
            Integer{static_cast<uint64_t>(parameter.least), static_cast<uint64_t>(parameter.most)});
    }
    return read_as(in_force, Number{parameter.least, parameter.most});
}

}  // namespace ronic::config
