#include "hpcc/values.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <span>

#include "base/lines.h"
#include "base/numbers.h"
#include "base/words.h"

namespace ronic::hpcc {
namespace {

using std::string_view;

constexpr uint64_t kFastestRate = 100'000'000'000'000;
constexpr uint64_t kBitsInByte = 8;
constexpr int kWidestExponent = 400;

// Wide enough for any 64-bit number, with more digits after the point than a double prints.
__extension__ using Wide = unsigned __int128;

// digits x 10^exponent. A double would lose the nanoseconds of a late start.
struct Decimal {
    Wide digits = 0;
    int exponent = 0;
};

struct Unit {
    string_view name;
    int exponent = 0;
    uint64_t factor = 1;
};

constexpr auto kTimeUnits = std::to_array<Unit>(
    {{"", 9}, {"s", 9}, {"ms", 6}, {"us", 3}, {"µs", 3}, {"μs", 3}, {"ns", 0}, {"ps", -3}});
constexpr auto kRatePrefixes = std::to_array<Unit>({{""},
                                                    {"k", 3},
                                                    {"m", 6},
                                                    {"g", 9},
                                                    {"t", 12},
                                                    {"ki", 0, 1 << 10},
                                                    {"mi", 0, 1 << 20},
                                                    {"gi", 0, 1 << 30}});

std::optional<int> exponent_in(string_view text) {
    text.remove_prefix(text.starts_with('+') ? 1 : 0);
    const std::optional<int> exponent = to_number<int>(text);
    const bool usable = exponent && *exponent > -kWidestExponent && *exponent < kWidestExponent;
    return usable ? exponent : std::nullopt;
}

std::optional<Decimal> decimal_in(string_view text) {
    // Leaves room for a unit's factor.
    constexpr Wide kFull = Wide{1} << 88;
    Decimal decimal;
    bool in_fraction = false;
    bool has_digit = false;
    for (size_t at = text.starts_with('+') ? 1 : 0; at < text.size(); ++at) {
        const char letter = text[at];
        if (letter >= '0' && letter <= '9') {
            const bool fits = decimal.digits < kFull;
            decimal.digits = fits ? (decimal.digits * 10) + (letter - '0') : decimal.digits;
            decimal.exponent += (fits ? 0 : 1) - (in_fraction ? 1 : 0);
            has_digit = true;
        } else if ((letter == '.' || letter == ',') && !in_fraction) {
            in_fraction = true;
        } else {
            const auto exponent = exponent_in(text.substr(at + 1));
            if ((letter != 'e' && letter != 'E') || !exponent) {
                return std::nullopt;
            }
            decimal.exponent += *exponent;
            break;
        }
    }
    return has_digit ? std::optional(decimal) : std::nullopt;
}

struct Rounded {
    Wide value = 0;  // Anything beyond 64 bits stands for "too large".
    bool exact = true;
};

Rounded rounded(Decimal decimal, const Unit& unit) {
    Rounded result{decimal.digits * unit.factor};
    int exponent = decimal.exponent + unit.exponent;
    for (; exponent > 0 && result.value <= UINT64_MAX; --exponent) {
        result.value *= 10;
    }
    for (; exponent < 0; ++exponent) {
        result.exact &= result.value % 10 == 0;
        result.value = (result.value + (exponent == -1 ? 5 : 0)) / 10;
    }
    return result;
}

std::optional<Unit> unit_named(string_view name, std::span<const Unit> units) {
    const auto unit =
        std::ranges::find_if(units, [&](const Unit& one) { return same_word(one.name, name); });
    return unit != units.end() ? std::optional(*unit) : std::nullopt;
}

// As in ns-3, Bps and B/s are bytes. GBPS is Gbps in capitals.
std::optional<Unit> rate_unit(string_view name) {
    const size_t split = std::min(name.find_first_of("bB"), name.size());
    const string_view per_second = name.substr(split);
    std::optional<Unit> unit = unit_named(name.substr(0, split), kRatePrefixes);
    if (unit && (per_second == "Bps" || per_second.starts_with("B/"))) {
        unit->factor *= kBitsInByte;
    }
    const bool known = per_second.empty() || same_word(per_second, "bps") ||
                       same_word(per_second, "b/s") || same_word(per_second, "bit/s");
    return known ? unit : std::nullopt;
}

struct Quantity {
    string_view number;
    string_view unit;
};

Quantity quantity_in(string_view text) {
    size_t end = text.size();
    while (end > 0 && (text[end - 1] < '0' || text[end - 1] > '9') && text[end - 1] != '.') {
        --end;
    }
    const string_view unit = text.substr(end);
    return {text.substr(0, end), unit.substr(std::min(unit.find_first_not_of(" \t"), unit.size()))};
}

void refuse_thousands(const Value& value, string_view number, char mark) {
    if (may_be_thousands(number, mark)) {
        throw Mistake(fmt::format("{}: {} is ambiguous; write it with no mark between thousands{}",
                                  value.name, excerpt(value.text),
                                  mark == ',' ? ", and a point before a fraction" : ""));
    }
}

}  // namespace

uint64_t Value::whole(uint64_t least, uint64_t most) const {
    const std::optional<uint64_t> plain = to_number<uint64_t>(text);
    std::optional<Rounded> value = Rounded{plain.value_or(0)};
    if (!plain) {
        refuse_thousands(*this, text, ',');
        refuse_thousands(*this, text, '.');
        const std::optional<Decimal> decimal = decimal_in(text);
        value = decimal ? std::optional(rounded(*decimal, {})) : std::nullopt;
    }
    if (!value || !value->exact || value->value < least || value->value > most) {
        expected(fmt::format("a whole number from {} to {}", least, most));
    }
    return static_cast<uint64_t>(value->value);
}

double Value::number(double least, double most) const {
    refuse_thousands(*this, text, ',');
    std::string plain(text.substr(text.starts_with('+') ? 1 : 0));
    std::ranges::replace(plain, ',', '.');
    const double value = to_number<double>(plain).value_or(NAN);
    const bool within = value >= least && value <= most;
    if (!within) {
        expected(fmt::format("a number from {} to {}", least, most));
    }
    return value;
}

bool Value::flag() const {
    const auto among = [&](std::initializer_list<string_view> words) {
        return std::ranges::any_of(words, [&](string_view word) { return same_word(word, text); });
    };
    const bool set = among({"1", "1.0", "true", "yes", "on"});
    if (!set && !among({"0", "0.0", "false", "no", "off"})) {
        expected("0 or 1");
    }
    return set;
}

BitRate Value::rate() const {
    const Quantity quantity = quantity_in(text);
    refuse_thousands(*this, quantity.number, ',');
    if (quantity.unit.ends_with("B/S")) {
        throw Mistake(fmt::format("{}: {} is ambiguous; write b/s for bits or B/s for bytes", name,
                                  excerpt(text)));
    }
    const std::optional<Decimal> decimal = decimal_in(quantity.number);
    const std::optional<Unit> unit = rate_unit(quantity.unit);
    if (!decimal || !unit || rounded(*decimal, *unit).value > kFastestRate) {
        expected("a rate such as 100Gbps or 50Mb/s, up to 100Tbps");
    }
    return {static_cast<uint64_t>(rounded(*decimal, *unit).value)};
}

Nanos Value::time(std::chrono::seconds most) const {
    const Quantity quantity = quantity_in(text);
    // Nothing waits for thousands of seconds.
    if (!quantity.unit.empty()) {
        refuse_thousands(*this, quantity.number, ',');
    }
    const std::optional<Decimal> decimal = decimal_in(quantity.number);
    const std::optional<Unit> unit = unit_named(quantity.unit, kTimeUnits);
    const Wide nanos = decimal && unit ? rounded(*decimal, *unit).value : UINT64_MAX;
    if (nanos > static_cast<Wide>(Nanos(most).count())) {
        expected(fmt::format("seconds, or a time such as 1us or 0.001ms, up to {}s", most.count()));
    }
    return Nanos(static_cast<int64_t>(nanos));
}

void Value::expected(const std::string& what) const {
    throw Mistake(fmt::format("{}: expected {}, not {}", name, what, excerpt(text)));
}

bool is_number(string_view text) {
    return decimal_in(text).has_value();
}

bool is_unit(string_view text) {
    return rate_unit(text) || unit_named(text, kTimeUnits);
}

bool may_be_thousands(string_view number, char mark) {
    constexpr size_t kGroup = 3;
    const size_t at = number.find(mark);
    if (at == 0 || at > kGroup || number.front() == '0') {
        return false;
    }
    const string_view rest = number.substr(at + 1);
    return std::min(rest.find_first_not_of("0123456789"), rest.size()) == kGroup &&
           rest.find_first_of("eE") == string_view::npos;
}

}  // namespace ronic::hpcc
