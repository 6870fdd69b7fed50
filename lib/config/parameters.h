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

// The section of the policy `name`, into a Config that has `parameters` and `value_of`.
template <typename Config>
void read_policy_keys(Section& section, const std::string& name,
                      const std::vector<Parameter>& parameters, Config& config) {
    section.nested(name, config, [&](Section& own, Config& target) {
        for (const Parameter& parameter : parameters) {
            const double in_force = target.value_of(name, parameter);
            if (const std::optional<double> given = read_parameter(own, parameter, in_force)) {
                target.parameters[{name, std::string(parameter.name)}] = *given;
            }
        }
    });
}

}  // namespace ronic::config
