#include "control/shell.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <sstream>

#include "control/cm/service.h"
#include "hostif/socket.h"

namespace ronic::control {
namespace {

// The line's words, in lower case, one space apart.
std::string normalised(std::string_view line) {
    std::istringstream words{std::string(line)};
    std::string text;
    for (std::string word; words >> word;) {
        text += (text.empty() ? "" : " ") + word;
    }
    for (char& letter : text) {
        letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
    }
    return text;
}

CounterValues counters_of(const nic::Nic& nic, const CmService& cm) {
    CounterValues values = nic.counters();
    cm.add_counters_to(values, nic);
    return values;
}

std::string stats_as_json(std::span<nic::Nic* const> nics, const CmService& cm) {
    nlohmann::json object = nlohmann::json::object();
    for (const nic::Nic* nic : nics) {
        object[nic->config().name] = counters_of(*nic, cm);
    }
    return object.dump() + "\n";
}

std::string stats_as_table(std::span<nic::Nic* const> nics, const CmService& cm) {
    std::string heading = fmt::format("{:<28}", "counter");
    std::map<std::string, std::string> rows;
    for (const nic::Nic* nic : nics) {
        heading += fmt::format("{:>16}", nic->config().name);
        for (const auto& [name, value] : counters_of(*nic, cm)) {
            rows[name] += fmt::format("{:>16}", value);
        }
    }
    std::string table = heading + "\n";
    for (const auto& [name, cells] : rows) {
        table += fmt::format("{:<28}{}\n", name, cells);
    }
    return table;
}

}  // namespace

std::string run_command(std::span<nic::Nic* const> nics, const CmService& cm, std::string_view line,
                        Format format) {
    if (normalised(line) != "show stats") {
        throw_error(EINVAL, fmt::format("unknown command '{:.100}'; try 'show stats'", line));
    }
    return format == Format::kJson ? stats_as_json(nics, cm) : stats_as_table(nics, cm);
}

std::string ask_daemon(const std::string& socket_path, std::string_view line, Format format) {
    const auto socket = hostif::Socket::connect(socket_path);
    socket.send(static_cast<uint32_t>(hostif::Command::kShell),
                static_cast<char>(format) + std::string(line));
    const std::optional<hostif::Message> reply = socket.receive();
    if (!reply) {
        throw_error(EIO, "the daemon has gone");
    }
    if (reply->code != 0) {
        throw std::runtime_error(reply->body);
    }
    return reply->body;
}

}  // namespace ronic::control
