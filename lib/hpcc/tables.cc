// The two files that are a line of counts and then rows: the topology and the flows.

#include <fmt/core.h>

#include <algorithm>

#include "base/lines.h"
#include "hpcc/files.h"
#include "hpcc/values.h"

namespace ronic::hpcc {
namespace {

constexpr uint64_t kMaxTableBytes = uint64_t{4} << 30;
constexpr uint64_t kMaxFlowBytes = uint64_t{1} << 40;
constexpr std::chrono::seconds kLongestDelay{10};
constexpr std::chrono::seconds kLatestStart{1'000'000};
constexpr uint16_t kUsualPort = 100;

// A link's last column, and a flow's port, may be absent.
constexpr size_t kLinkColumns = 5;
constexpr size_t kFlowColumns = 6;
constexpr uint64_t kShortestRowBytes = 8;

// How many of something a line says that there are.
struct Count {
    const char* things = "";
    uint64_t declared = 0;
    std::string place;
};

// The rows of a file, without the titles, headers and prose among them.
class Table {
public:
    explicit Table(const std::string& path) : lines_(path, kMaxTableBytes) {}

    const Lines& lines() const { return lines_; }
    size_t columns() const { return fields_.size(); }
    Value at(size_t column, std::string_view name) const { return {name, fields_[column]}; }

    [[noreturn]] void expected(std::string_view what) const {
        throw Mistake(fmt::format("expected {}, not {}", what, excerpt(lines_.text())));
    }

    void go_to_counts(size_t wanted, std::string_view what) {
        while (next_line()) {
            // A title may start with a number, but goes on in words.
            const bool title = !looks_numeric(fields_[0]) || !mostly_numbers() ||
                               (columns() != wanted && !is_number(fields_[0]));
            if (title) {
                continue;
            }
            if (columns() != wanted) {
                expected(what);
            }
            return;
        }
        throw std::runtime_error(fmt::format("{}: no line has {}", lines_.name(), what));
    }

    // A count that the file is too short for is refused before anything is made for it.
    Count row_count(size_t column, const char* things, uint64_t most) const {
        const std::string name = fmt::format("the number of {}", things);
        const uint64_t declared = at(column, name).whole(0, most);
        if (declared * kShortestRowBytes > lines_.file_bytes()) {
            throw Mistake(fmt::format("{} {} are declared, but the file has only {} bytes",
                                      declared, things, lines_.file_bytes()));
        }
        return {things, declared, lines_.place()};
    }

    void go_to_row(const Count& count, size_t found) {
        while (next_line()) {
            if (is_number(fields_[0]) || mostly_numbers()) {
                return;
            }
        }
        throw std::runtime_error(fmt::format("{}: {} {} are declared, but the file has only {}",
                                             count.place, count.declared, count.things, found));
    }

    void note_surplus(const Count& count, std::vector<std::string>& notes) {
        uint64_t surplus = 0;
        while (next_line()) {
            surplus += columns() >= kLinkColumns - 1 && mostly_numbers() ? 1 : 0;
        }
        if (surplus != 0) {
            notes.push_back(fmt::format("{}: only the {} {} declared are read, of {} in the file",
                                        count.place, count.declared, count.things,
                                        count.declared + surplus));
        }
    }

    // Makes one field of "100" and "Gbps".
    void join_units() {
        for (size_t column = 1; column < columns(); ++column) {
            if (is_unit(fields_[column]) && is_number(fields_[column - 1])) {
                fields_[column - 1] = {fields_[column - 1].begin(), fields_[column].end()};
                fields_.erase(fields_.begin() + static_cast<ptrdiff_t>(column));
            }
        }
    }

    // Where a column is optional, a row with an empty cell would pass for one without it.
    void refuse_empty_cell() const {
        const auto separates = [](char letter) { return letter == ',' || letter == ';'; };
        for (size_t column = 1; column < columns(); ++column) {
            if (std::count_if(fields_[column - 1].end(), fields_[column].begin(), separates) > 1) {
                throw Mistake(fmt::format("column {} is empty", column + 1));
            }
        }
    }

private:
    bool next_line() {
        while (lines_.next()) {
            split_fields(lines_.text(), fields_);
            if (!fields_.empty()) {
                return true;
            }
        }
        return false;
    }

    bool mostly_numbers() const {
        return 2 * static_cast<size_t>(std::ranges::count_if(fields_, looks_numeric)) > columns();
    }

    Lines lines_;
    std::vector<std::string_view> fields_;
};

// They may take several lines.
std::vector<uint32_t> switches_in(Table& table, const Count& count, uint32_t nodes) {
    std::vector<uint32_t> switches;
    std::vector<bool> listed(nodes);
    while (switches.size() < count.declared) {
        table.go_to_row(count, switches.size());
        const size_t missing = count.declared - switches.size();
        if (table.columns() > missing) {
            table.expected(fmt::format("{} more of the {} switches that are declared", missing,
                                       count.declared));
        }
        for (size_t column = 0; column < table.columns(); ++column) {
            const auto node =
                static_cast<uint32_t>(table.at(column, "a switch").whole(0, nodes - 1));
            if (listed[node]) {
                throw Mistake(fmt::format("switch {} is listed twice", node));
            }
            listed[node] = true;
            switches.push_back(node);
        }
    }
    return switches;
}

Link link_in(Table& table, uint32_t nodes) {
    if (table.columns() <= kLinkColumns + 2) {
        table.join_units();
    }
    const bool has_errors = table.columns() == kLinkColumns;
    if (table.columns() == kLinkColumns - 1) {
        table.refuse_empty_cell();
    } else if (!has_errors) {
        table.expected("two nodes, a rate, a delay and an error rate");
    }
    Link link{.a = static_cast<uint32_t>(table.at(0, "the first node").whole(0, nodes - 1)),
              .b = static_cast<uint32_t>(table.at(1, "the second node").whole(0, nodes - 1)),
              .rate = table.at(2, "the rate").rate(),
              .delay = table.at(3, "the delay").time(kLongestDelay),
              .error_rate = has_errors ? table.at(4, "the error rate").number(0, 1) : 0,
              .origin = table.lines().place()};
    if (link.a == link.b) {
        throw Mistake(fmt::format("the link joins node {} to itself", link.a));
    }
    if (link.rate.bits_per_second == 0) {
        table.at(2, "the rate").expected("more than zero");
    }
    return link;
}

Topology topology_in(Table& table, std::vector<std::string>& notes) {
    table.go_to_counts(3, "the numbers of nodes, switches and links");
    Topology topology;
    topology.nodes = static_cast<uint32_t>(table.at(0, "the number of nodes").whole(1, kMaxNodes));
    const Count switches{"switches", table.at(1, "the number of switches").whole(0, topology.nodes),
                         table.lines().place()};
    const Count links = table.row_count(2, "links", kMaxLinks);

    topology.switches = switches_in(table, switches, topology.nodes);
    while (topology.links.size() < links.declared) {
        table.go_to_row(links, topology.links.size());
        topology.links.push_back(link_in(table, topology.nodes));
    }
    table.note_surplus(links, notes);
    return topology;
}

Flow flow_in(const Table& table, bool has_port) {
    if (table.columns() != (has_port ? kFlowColumns : kFlowColumns - 1)) {
        table.expected(has_port ? "a source, a destination, a priority, a port, bytes and a start"
                                : "five columns, as the first flow has");
    }
    if (!has_port) {
        table.refuse_empty_cell();
    }
    const size_t last = table.columns() - 1;
    const Flow flow{
        .source = static_cast<uint32_t>(table.at(0, "the source").whole(0, kMaxNodes - 1)),
        .destination =
            static_cast<uint32_t>(table.at(1, "the destination").whole(0, kMaxNodes - 1)),
        .priority = static_cast<uint8_t>(table.at(2, "the priority").whole(0, kPriorities - 1)),
        .port = has_port ? static_cast<uint16_t>(table.at(3, "the port").whole(0, UINT16_MAX))
                         : kUsualPort,
        .bytes = table.at(last - 1, "the size").whole(1, kMaxFlowBytes),
        .start = table.at(last, "the start").time(kLatestStart),
        .line = table.lines().number()};
    if (flow.source == flow.destination) {
        throw Mistake(fmt::format("the flow goes from node {} to itself", flow.source));
    }
    return flow;
}

std::vector<Flow> flows_in(Table& table, std::vector<std::string>& notes) {
    table.go_to_counts(1, "the number of flows alone");
    const Count count = table.row_count(0, "flows", kMaxFlows);
    std::vector<Flow> flows;
    bool has_port = true;
    while (flows.size() < count.declared) {
        table.go_to_row(count, flows.size());
        has_port = flows.empty() ? table.columns() != kFlowColumns - 1 : has_port;
        flows.push_back(flow_in(table, has_port));
        // Said aloud, since six columns that lost their last would look the same.
        if (flows.size() == 1 && !has_port) {
            notes.push_back(table.lines().place() +
                            ": five columns are read as ConWeave's: source, destination, "
                            "priority, bytes and start");
        }
    }
    table.note_surplus(count, notes);
    return flows;
}

template <typename Reader>
auto read_table(const std::string& path, std::vector<std::string>& notes, Reader reader) {
    Table table(path);
    try {
        return reader(table, notes);
    } catch (const Mistake& mistake) {
        throw std::runtime_error(fmt::format("{}: {}", table.lines().place(), mistake.what()));
    }
}

}  // namespace

Topology read_topology(const std::string& path, std::vector<std::string>& notes) {
    return read_table(path, notes, topology_in);
}

std::vector<Flow> read_flows(const std::string& path, std::vector<std::string>& notes) {
    return read_table(path, notes, flows_in);
}

}  // namespace ronic::hpcc
