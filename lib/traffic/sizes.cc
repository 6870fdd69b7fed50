#include "traffic/sizes.h"

#include <fmt/core.h>

#include <filesystem>
#include <fstream>
#include <stdexcept>

#include "hostif/device_limits.h"
#include "traffic/text.h"

namespace ronic::traffic {
namespace {

constexpr uintmax_t kMaxFileBytes = 4 << 20;
constexpr size_t kMaxQuoted = 60;
constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";

// Published tables are rounded, and their means were taken before that.
constexpr double kTotalTolerance = 0.001;
constexpr double kMeanTolerance = 0.1;

[[noreturn]] void refuse(const std::string& place, const std::string& why) {
    throw std::runtime_error(place + ": " + why);
}

void check_row(const SizeRow& row, const SizeRow& before, uint32_t unit) {
    if (row.size != std::floor(row.size)) {
        refuse(row.place, fmt::format("the size {} is not a whole number", row.size));
    }
    if (row.size * unit > hostif::kMaxMessageBytes) {
        refuse(row.place, fmt::format("{} bytes is more than the largest message, {}",
                                      row.size * unit, hostif::kMaxMessageBytes));
    }
    if (row.size < before.size) {
        refuse(row.place, fmt::format("the size falls from {} to {}", before.size, row.size));
    }
    if (row.cumulative < before.cumulative) {
        refuse(row.place, fmt::format("the cumulative share falls from {} to {}", before.cumulative,
                                      row.cumulative));
    }
}

void check_total(const SizeRow& last) {
    const auto near = [&](double total) {
        return std::abs((last.cumulative / total) - 1) <= kTotalTolerance;
    };
    if (!near(1) && !near(100)) {
        refuse(last.place,
               fmt::format("the last cumulative share is {}, not 1 or 100", last.cumulative));
    }
}

// Takes a line, and its end of any kind, off the text.
std::string_view take_line(std::string_view& text) {
    const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
    text.remove_prefix(line.size());
    text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<size_t>(text.size(), 1));
    return line;
}

// A comma separates unless something else does, and then one inside a field is a decimal comma.
std::vector<std::string_view> fields_of(std::string_view line) {
    std::vector<std::string_view> fields;
    for (std::string_view field : split(line.substr(0, line.find('#')), " \t;|\"%")) {
        const size_t first = field.find_first_not_of(',');
        if (first != std::string_view::npos) {
            fields.push_back(field.substr(first, field.find_last_not_of(',') + 1 - first));
        }
    }
    return fields.size() == 1 ? split(fields[0], ",") : fields;
}

std::optional<double> decimal_in(std::string_view field) {
    std::string text(field);
    std::ranges::replace(text, ',', '.');
    return number_in(text);
}

SizeRow row_of(const std::vector<std::string_view>& fields, std::string_view line,
               const std::string& place) {
    const std::optional<double> size = decimal_in(fields.front());
    const std::optional<double> cumulative = decimal_in(fields.back());
    if (fields.size() != 2 || !size || !cumulative) {
        refuse(place, fmt::format("expected a size and its cumulative share, not '{}'",
                                  line.substr(0, kMaxQuoted)));
    }
    const size_t mark = fields[0].find_first_of(".,");
    const std::string_view tail = fields[0].substr(std::min(mark, fields[0].size()));
    if (tail.size() == std::string_view(",000").size() && tail.find_first_of("eE") == tail.npos) {
        refuse(place, fmt::format("the size '{}' is ambiguous; write digits alone", fields[0]));
    }
    return {*size, *cumulative, place};
}

struct Table {
    std::vector<SizeRow> rows;
    std::optional<SizeRow> mean;
};

Table read_table(std::string_view text, const std::string& name) {
    Table table;
    for (size_t number = 1; !text.empty(); ++number) {
        const std::string_view line = take_line(text);
        const std::vector<std::string_view> fields = fields_of(line);
        const bool starts_with_number =
            !fields.empty() && std::string_view("0123456789.+-").find(fields[0][0]) != text.npos;
        // Above the rows, a line of words is a title or a header.
        if (fields.empty() || (table.rows.empty() && !starts_with_number)) {
            continue;
        }
        const std::string place = fmt::format("{}:{}", name, number);
        const std::optional<double> first = decimal_in(fields[0]);
        if (fields.size() == 1 && first && table.rows.empty() && !table.mean) {
            table.mean = {.size = *first, .place = place};
        } else {
            table.rows.push_back(row_of(fields, line, place));
        }
    }
    return table;
}

}  // namespace

Sizes Sizes::uniform(uint32_t least, uint32_t most) {
    if (least == 0 || least > most || most > hostif::kMaxMessageBytes) {
        throw std::runtime_error(fmt::format("sizes go from 1 to {} bytes, the smaller first",
                                             hostif::kMaxMessageBytes));
    }
    Sizes sizes;
    sizes.steps_.push_back({least, most, 1});
    return sizes;
}

Sizes Sizes::from_rows(const std::vector<SizeRow>& rows, const CdfOptions& options) {
    if (rows.empty()) {
        throw std::runtime_error("the distribution has no points");
    }
    for (size_t index = 0; index < rows.size(); ++index) {
        check_row(rows[index], rows[index == 0 ? 0 : index - 1], options.unit);
    }
    check_total(rows.back());

    Sizes sizes;
    uint32_t above = hostif::kMaxMessageBytes;
    double reached = 0;
    for (const SizeRow& row : rows) {
        const auto bytes = static_cast<uint32_t>(row.size * options.unit);
        const uint32_t most = std::max(bytes, 1U);
        if (row.cumulative > reached) {
            const uint32_t least = options.interpolate.value_or(true) ? above + 1 : most;
            sizes.steps_.push_back(
                {std::min(least, most), most, row.cumulative / rows.back().cumulative});
        }
        above = bytes;
        reached = row.cumulative;
    }
    return sizes;
}

Sizes Sizes::from_text(std::string_view text, const std::string& name, const CdfOptions& options) {
    if (text.find('\0') != std::string_view::npos) {
        refuse(name, "it is not plain text; save it as ASCII or UTF-8");
    }
    text.remove_prefix(text.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0);
    const Table table = read_table(text, name);
    if (table.rows.empty()) {
        refuse(name, "it has no rows of a size and its cumulative share");
    }
    if (table.mean) {
        const double mean = from_rows(table.rows, {.interpolate = false}).mean();
        if (std::abs(table.mean->size - mean) > mean * kMeanTolerance) {
            refuse(table.mean->place,
                   fmt::format("a number alone should be the mean, but that is {:.1f}, not {}",
                               mean, table.mean->size));
        }
    }
    return from_rows(table.rows, {options.interpolate.value_or(!table.mean), options.unit});
}

Sizes Sizes::from_file(const std::string& path, const CdfOptions& options) {
    // Only a regular file has a size, so a pipe or a device is never opened.
    std::error_code error;
    const uintmax_t size = std::filesystem::file_size(path, error);
    if (error) {
        refuse(path, error == std::errc::not_supported ? "it is not a file" : error.message());
    }
    if (size > kMaxFileBytes) {
        refuse(path, fmt::format("it is larger than the limit of {} bytes", kMaxFileBytes));
    }
    std::string text(size, '\0');
    std::ifstream file(path, std::ios::binary);
    if (!file.read(text.data(), static_cast<std::streamsize>(size))) {
        refuse(path, "it cannot be read");
    }
    return from_text(text, path, options);
}

uint32_t Sizes::draw(Random& random) const {
    const Step& step = steps_.size() == 1 ? steps_.front()
                                          : *std::ranges::upper_bound(steps_, random.fraction(), {},
                                                                      &Step::cumulative);
    return step.least + static_cast<uint32_t>(random.below(step.most - step.least + 1));
}

double Sizes::mean() const {
    double sum = 0;
    double reached = 0;
    for (const Step& step : steps_) {
        sum += (step.cumulative - reached) * (step.least + step.most) / 2;
        reached = step.cumulative;
    }
    return sum;
}

uint32_t Sizes::quantile(double share) const {
    const auto step = std::ranges::lower_bound(steps_, share, {}, &Step::cumulative);
    const double below = step == steps_.begin() ? 0 : std::prev(step)->cumulative;
    const double part = (share - below) / (step->cumulative - below);
    const auto count = static_cast<uint32_t>(std::ceil(part * (step->most - step->least + 1)));
    return step->least + std::max(count, 1U) - 1;
}

bool Sizes::interpolated() const {
    return std::ranges::any_of(steps_, [](const Step& step) { return step.least != step.most; });
}

std::string Sizes::to_string() const {
    const uint32_t least = steps_.front().least;
    return least == largest() ? std::to_string(least) : fmt::format("{}-{}", least, largest());
}

}  // namespace ronic::traffic
