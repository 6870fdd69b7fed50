// A setting's value, written so that reading it again gives the same.
#pragma once

#include <concepts>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/units.h"

namespace ronic::config {

// A list or a map is text, in YAML.
using Written = std::variant<bool, uint64_t, double, std::string>;

struct Listed {
    std::string key;
    Written value;

    bool operator==(const Listed&) const = default;
};

using Listing = std::vector<Listed>;

// Nothing for a setting that is unset, or of a kind that its section lists by itself.
template <typename T, typename Parser>
std::optional<Written> written(const T& value, const Parser& parse) {
    if constexpr (requires { value.has_value(); }) {
        return value ? written(*value, parse) : std::nullopt;
    } else if constexpr (requires { parse.written(value); }) {
        return parse.written(value);
    } else if constexpr (std::same_as<T, bool> || std::same_as<T, double> ||
                         std::same_as<T, std::string>) {
        return value;
    } else if constexpr (std::unsigned_integral<T>) {
        return uint64_t{value};
    } else if constexpr (std::same_as<T, BitRate>) {
        return static_cast<double>(value.bits_per_second) / std::giga::num;
    } else if constexpr (requires { uint64_t{value.front()}; }) {
        std::string items;
        for (const auto item : value) {
            items += (items.empty() ? "" : ", ") + std::to_string(item);
        }
        return "[" + items + "]";
    } else {
        static_assert(!std::same_as<T, Nanos> && !std::is_enum_v<T>, "its parser needs written()");
        return std::nullopt;
    }
}

}  // namespace ronic::config
