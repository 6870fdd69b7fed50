#include "base/lines.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <stdexcept>
#include <utility>

namespace ronic {
namespace {

constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
constexpr std::string_view kNoBreakSpace = "\xc2\xa0";
constexpr size_t kLongestExcerpt = 60;

[[noreturn]] void refuse_text(const std::string& place, const std::string& why) {
    throw std::runtime_error(place + ": " + why);
}

uint64_t size_within(const std::string& path, uint64_t most_bytes) {
    // Only a regular file has a size.
    std::error_code error;
    const uint64_t size = std::filesystem::file_size(path, error);
    if (error) {
        refuse_text(path, error == std::errc::not_supported ? "it is not a file" : error.message());
    }
    if (size > most_bytes) {
        refuse_text(path, fmt::format("it is larger than the limit of {} bytes", most_bytes));
    }
    return size;
}

std::unique_ptr<std::istream> open_text(const std::string& path) {
    auto file = std::make_unique<std::ifstream>(path, std::ios::binary);
    if (!*file) {
        refuse_text(path, std::strerror(errno));
    }
    return file;
}

bool is_digit(char letter) {
    return letter >= '0' && letter <= '9';
}

// How many bytes at the start of the text separate fields, leaving commas aside.
size_t separator_bytes(std::string_view text) {
    const char first = text.front();
    if (first == ' ' || first == '\t' || first == ';' || first == '|') {
        return 1;
    }
    return first == kNoBreakSpace.front() && text.starts_with(kNoBreakSpace) ? 2 : 0;
}

// The length of the quotation that starts the text, with its quotes, or zero.
size_t quotation_bytes(std::string_view text) {
    const bool opens = text.front() == '"' || text.front() == '\'';
    const size_t close = opens ? text.find(text.front(), 1) : std::string_view::npos;
    return close == std::string_view::npos ? 0 : close + 1;
}

// A spreadsheet's #N/A or #REF! is a cell, which must not pass for a comment and vanish.
bool starts_comment(std::string_view text) {
    constexpr std::array kErrors{"#N/A", "#REF!", "#VALUE!", "#DIV/0!", "#NAME?", "#NUM!"};
    if (text.front() != '#') {
        return text.starts_with("//");
    }
    return std::ranges::none_of(kErrors, [&](const char* cell) { return text.starts_with(cell); });
}

// Says whether it met a comma that separated and is unlikely to have been a decimal one.
bool cut_fields(std::string_view line, bool at_commas, std::vector<std::string_view>& fields) {
    const auto ends_field = [&](std::string_view rest) {
        return !is_digit(rest[0]) &&
               (separator_bytes(rest) != 0 || rest[0] == '#' || (at_commas && rest[0] == ','));
    };
    bool plain_comma = false;
    fields.clear();
    for (size_t at = 0; at < line.size();) {
        const std::string_view rest = line.substr(at);
        size_t length = 1;
        if (rest[0] == ',') {
            plain_comma |= at == 0 || !is_digit(line[at - 1]) || !looks_numeric(rest.substr(1));
        } else if (const size_t separator = separator_bytes(rest)) {
            length = separator;
        } else if (const size_t quotation = quotation_bytes(rest)) {
            length = quotation;
            fields.push_back(rest.substr(1, length - 2));
        } else if (starts_comment(rest)) {
            break;
        } else {
            while (length < rest.size() && !ends_field(rest.substr(length))) {
                ++length;
            }
            fields.push_back(rest.substr(0, length));
        }
        at += length;
    }
    return plain_comma;
}

bool only_numbers(std::string_view line) {
    return std::ranges::all_of(
        line, [](char letter) { return is_digit(letter) || letter == ',' || letter == '.'; });
}

void trim_fields(std::vector<std::string_view>& fields) {
    for (std::string_view& field : fields) {
        while (field.starts_with(' ')) {
            field.remove_prefix(1);
        }
        while (field.ends_with(' ')) {
            field.remove_suffix(1);
        }
    }
    std::erase(fields, std::string_view());
}

}  // namespace

Lines::Lines(std::istream& input, std::string name, size_t longest)
    : input_(input), name_(std::move(name)), longest_(longest) {}

Lines::Lines(const std::string& path, uint64_t most_bytes)
    : file_bytes_(size_within(path, most_bytes)),
      file_(open_text(path)),
      input_(*file_),
      name_(path) {}

Lines::~Lines() = default;

bool Lines::next() {
    ++number_;
    bool found = false;
    try {
        found = read();
    } catch (const std::ios_base::failure& failure) {
        throw std::runtime_error(
            fmt::format("cannot read {}: {}", name_, failure.code().message()));
    }
    if (text_.starts_with(kByteOrderMark)) {
        text_.erase(0, kByteOrderMark.size());
    }
    return found;
}

bool Lines::read() {
    text_.clear();
    std::streambuf& buffer = *input_.rdbuf();
    for (int letter = buffer.sbumpc(); letter != EOF; letter = buffer.sbumpc()) {
        if (std::exchange(after_cr_, letter == '\r') && letter == '\n') {
            continue;
        }
        if (letter == '\r' || letter == '\n') {
            return true;
        }
        if (letter == '\0') {
            refuse_text(name_, "it is not plain text; save it as ASCII or UTF-8");
        }
        if (text_.size() == longest_) {
            refuse_text(place(), fmt::format("a line may have at most {} bytes", longest_));
        }
        text_ += static_cast<char>(letter);
    }
    return !text_.empty();
}

std::string Lines::place() const {
    return fmt::format("{}:{}", name_, number_);
}

void split_fields(std::string_view line, std::vector<std::string_view>& fields) {
    const bool plain_comma = cut_fields(line, true, fields);
    if (!plain_comma && line.find(',') != std::string_view::npos && !only_numbers(line)) {
        cut_fields(line, false, fields);
        const bool alone = fields.size() == 1 && line.find(';') == std::string_view::npos;
        if (alone) {
            cut_fields(line, true, fields);
        }
    }
    trim_fields(fields);
    // A spreadsheet that took the whole line for one cell may have put it in quotes.
    if (fields.size() == 1 && line.starts_with('"') && fields[0].find('"') == line.npos) {
        split_fields(fields[0], fields);
    }
}

bool looks_numeric(std::string_view field) {
    field.remove_prefix(field.starts_with('+') || field.starts_with('-') ? 1 : 0);
    field.remove_prefix(field.starts_with('.') ? 1 : 0);
    return !field.empty() && is_digit(field.front());
}

std::string excerpt(std::string_view text) {
    return fmt::format("'{}'", text.substr(0, kLongestExcerpt));
}

}  // namespace ronic
