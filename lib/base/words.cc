#include "base/words.h"

#include <algorithm>
#include <cctype>
#include <numeric>
#include <vector>

namespace ronic {

bool same_word(std::string_view left, std::string_view right) {
    return std::ranges::equal(left, right, [](unsigned char one, unsigned char other) {
        return std::tolower(one) == std::tolower(other);
    });
}

size_t edits_between(std::string_view from, std::string_view to) {
    std::vector<size_t> row(to.size() + 1);
    std::iota(row.begin(), row.end(), 0);
    for (const char& letter : from) {
        size_t diagonal = row[0]++;
        for (size_t at = 0; at < to.size(); ++at) {
            const size_t replaced = diagonal + (same_word({&letter, 1}, to.substr(at, 1)) ? 0 : 1);
            diagonal = row[at + 1];
            row[at + 1] = std::min({replaced, row[at] + 1, diagonal + 1});
        }
    }
    return row.back();
}

}  // namespace ronic
