// Reading a number from text.
#pragma once

#include <charconv>
#include <memory>
#include <optional>
#include <string_view>

namespace ronic {

// Nothing unless all of `text` is the number.
template <typename Number, typename... Base>
std::optional<Number> to_number(std::string_view text, Base... base) {
    Number number{};
    const char* end = std::to_address(text.end());
    const auto result = std::from_chars(std::to_address(text.begin()), end, number, base...);
    return result.ec == std::errc{} && result.ptr == end ? std::optional(number) : std::nullopt;
}

}  // namespace ronic
