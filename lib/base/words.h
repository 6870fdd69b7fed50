// Comparing the words that people type.
#pragma once

#include <string_view>

namespace ronic {

// In any letter case.
bool same_word(std::string_view left, std::string_view right);

// Levenshtein's distance, in any letter case.
size_t edits_between(std::string_view from, std::string_view to);

}  // namespace ronic
