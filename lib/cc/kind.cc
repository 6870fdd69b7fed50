#include "cc/kind.h"

#include <algorithm>
#include <cmath>

#include "base/check.h"

namespace ronic::cc {
namespace {

std::optional<double> preset_value(const Preset& preset, std::string_view parameter) {
    for (const auto& [name, value] : preset.values) {
        if (name == parameter) {
            return value;
        }
    }
    return std::nullopt;
}

}  // namespace

double Kind::value_of(std::string_view parameter, const Config& config) const {
    const auto declared = std::ranges::find(parameters, parameter, &Parameter::name);
    if (declared == parameters.end()) {
        const std::string what = "the controller " + std::string(name) + " read the parameter " +
                                 std::string(parameter) + ", which it does not list";
        invariant_broken(what.c_str(), std::source_location::current());
    }
    const auto found = config.tunings.find(name);
    if (found == config.tunings.end()) {
        return declared->standard;
    }
    const Tuning& tuning = found->second;
    if (const auto given = tuning.values.find(parameter); given != tuning.values.end()) {
        return given->second;
    }
    const auto preset = std::ranges::find(presets, tuning.preset, &Preset::name);
    return preset == presets.end() ? declared->standard
                                   : preset_value(*preset, parameter).value_or(declared->standard);
}

Nanos Setup::time(std::string_view name) const {
    return Nanos(std::llround(number(name) * std::kilo::num));
}

}  // namespace ronic::cc
