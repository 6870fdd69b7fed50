// The lines and fields of text files, however an editor or a spreadsheet has saved them.
#pragma once

#include <cstdint>
#include <iosfwd>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace ronic {

// A line ends at LF, CR LF or CR, and loses its byte order mark. Nothing is read ahead, so the
// text may come from a pipe. Failures are std::runtime_error, and name the text.
class Lines {
public:
    static constexpr size_t kDefaultLongest = 1 << 20;

    Lines(std::istream& input, std::string name, size_t longest = kDefaultLongest);
    // Refuses what is not a regular file, without opening it.
    Lines(const std::string& path, uint64_t most_bytes);
    ~Lines();

    // False at the end.
    bool next();

    const std::string& text() const { return text_; }
    uint32_t number() const { return number_; }
    const std::string& name() const { return name_; }
    // NAME:NUMBER.
    std::string place() const;
    // Zero for a stream.
    uint64_t file_bytes() const { return file_bytes_; }

private:
    bool read();

    uint64_t file_bytes_ = 0;
    std::unique_ptr<std::istream> file_;
    std::istream& input_;
    std::string name_;
    size_t longest_ = kDefaultLongest;
    std::string text_;
    uint32_t number_ = 0;
    bool after_cr_ = false;
};

// Replaces `fields` with those of a line, leaving out the empty ones and a comment (# or //).
// Blanks, semicolons, bars and commas separate, except within quotes. A comma between digits is
// kept, as a decimal comma, in a line that something else separates.
void split_fields(std::string_view line, std::vector<std::string_view>& fields);

// Whether it starts as a number does.
bool looks_numeric(std::string_view field);

// The start of a text in quotes, for an error message.
std::string excerpt(std::string_view text);

}  // namespace ronic
