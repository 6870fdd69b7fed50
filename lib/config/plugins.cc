#include "config/plugins.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/words.h"
#include "plugin/loader.h"

namespace ronic::config {
namespace {

std::optional<std::string> spelling_in(const std::vector<std::string>& names,
                                       std::string_view word) {
    const auto found =
        std::ranges::find_if(names, [&](const std::string& name) { return same_word(name, word); });
    return found != names.end() ? std::optional(*found) : std::nullopt;
}

std::string load_plugin(const plugin::File& file, const Value& blamed) {
    return blamed.blamed_for([&] { return plugin::load(file); });
}

std::string expected_part(const std::vector<std::string>& names) {
    const std::string known = fmt::format("one of {}", fmt::join(names, ", "));
    return plugin::folders().empty() ? known
                                     : fmt::format("{}, or the NAME of a plugin NAME.so in {}",
                                                   known, fmt::join(plugin::folders(), " or "));
}

}  // namespace

std::string PartName::operator()(const Value& value) const {
    const std::string expected = expected_part(names());
    const std::string& word = value.text(expected);
    if (const std::optional<std::string> known = spelling_in(names(), word)) {
        return *known;
    }
    // The word is only compared with the folders' files, so it can name no path.
    for (const plugin::File& file : plugin::files()) {
        if (same_word(file.name, word)) {
            const std::string what = load_plugin(file, value);
            if (!spelling_in(names(), word)) {
                value.fail(fmt::format("{} is {}; expected {}", file.path, what, expected));
            }
            return file.name;
        }
    }
    value.mismatch(expected);
}

void load_plugins_with_keys_in(const Section& section, const std::vector<std::string>& known) {
    // Asking the section itself would make each file's name one of its keys.
    Section copy = section;
    for (const plugin::File& file : plugin::files()) {
        const std::optional<Value> keys = copy.find(file.name);
        if (keys && keys->node().kind != Node::Kind::kScalar && !spelling_in(known, file.name)) {
            load_plugin(file, *keys);
        }
    }
}

}  // namespace ronic::config
