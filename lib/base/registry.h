// Look-ups in a table of interchangeable parts, whose rows each have a `name`.
#pragma once

#include <array>
#include <atomic>
#include <cerrno>
#include <span>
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

// A table that plugins add to. A row never moves or changes, so any thread may read while one adds.
template <typename Row>
class Registry {
public:
    static constexpr size_t kMostRows = 64;

    // `kind` says what a row is, in errors.
    Registry(const char* kind, std::initializer_list<Row> built_in) : kind_(kind) {
        for (const Row& row : built_in) {
            add(row);
        }
    }

    std::span<const Row> rows() const { return {rows_.data(), size_.load()}; }
    std::vector<std::string> names() const { return names_in(rows()); }
    const Row& named(const std::string& name) const { return row_named(rows(), name, kind_); }

    const Row& add(const Row& row) {
        for (const std::string& name : names()) {
            if (name == row.name) {
                throw_error(EEXIST, "there is already a " + kind_ + " named " + name);
            }
        }
        const size_t place = size_;
        if (place == kMostRows) {
            throw_error(ENOBUFS, "there is no room for another " + kind_);
        }
        rows_[place] = row;
        size_ = place + 1;
        return rows_[place];
    }

private:
    std::string kind_;
    std::array<Row, kMostRows> rows_{};
    std::atomic<size_t> size_ = 0;
};

}  // namespace ronic
