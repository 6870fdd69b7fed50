// Comparing the words that people type.
#pragma once

#include <string>
#include <string_view>

namespace ronic {

// In any letter case.
bool same_word(std::string_view left, std::string_view right);

// Two texts are the same word exactly if this makes them equal.
std::string upper_case(std::string_view text);

// Whether it is UTF-8 without a NUL, which JSON and CSV files carry unchanged.
bool is_plain_text(std::string_view text);

// Levenshtein's distance, in any letter case.
size_t edits_between(std::string_view from, std::string_view to);

}  // namespace ronic
