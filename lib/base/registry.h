// Look-ups in a table of interchangeable parts, whose rows each have a `name`.
#pragma once

#include <cerrno>
#include <string>
#include <vector>

#include "base/check.h"

namespace ronic {

template <typename Table>
std::vector<std::string> names_in(const Table& table) {
    std::vector<std::string> names;
    names.reserve(table.size());
    for (const auto& row : table) {
        names.emplace_back(row.name);
    }
    return names;
}

// `kind` says what was looked for, in the error that an unknown name throws.
template <typename Table>
const auto& row_named(const Table& table, const std::string& name, const std::string& kind) {
    for (const auto& row : table) {
        if (name == row.name) {
            return row;
        }
    }
    throw_error(EINVAL, "there is no " + kind + " named " + name);
}

}  // namespace ronic
