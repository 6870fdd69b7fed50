#include "experiment/records.h"

#include <fmt/format.h>
#include <isa-l/crc64.h>
#include <yaml-cpp/emitter.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "config/document.h"
#include "experiment/files.h"
#include "experiment/runs.h"

namespace ronic::experiment {
namespace {

using Record = nlohmann::ordered_json;

constexpr int kRecordFormat = 1;

void emit_node(YAML::Emitter& out, const config::Node& node) {
    using enum config::Node::Kind;
    switch (node.kind) {
        case kEmpty:
            out << YAML::Null;
            break;
        case kScalar:
            out << node.text;
            break;
        case kList:
            out << YAML::Flow << YAML::BeginSeq;
            for (const config::Node& child : node.children) {
                emit_node(out, child);
            }
            out << YAML::EndSeq;
            break;
        case kMap:
            out << YAML::BeginMap;
            for (const config::Node& child : node.children) {
                out << YAML::Key << child.name << YAML::Value;
                emit_node(out, child);
            }
            out << YAML::EndMap;
            break;
    }
}

// So that a resolved scenario reads back as itself.
void escape_dollars(config::Node& node) {
    for (size_t at = 0; (at = node.text.find('$', at)) != std::string::npos; at += 2) {
        node.text.insert(at, 1, '$');
    }
    std::ranges::for_each(node.children, escape_dollars);
}

std::string record_text(const Record& record) {
    return record.dump(2, ' ', false, Record::error_handler_t::replace) + "\n";
}

Record parse_record(const std::filesystem::path& file) {
    return Record::parse(read_whole_file(file), nullptr, /*allow_exceptions=*/false);
}

uint64_t checksum_of(std::string_view text) {
    return crc64_ecma_refl(0, reinterpret_cast<const unsigned char*>(text.data()), text.size());
}

}  // namespace

std::string yaml_text(const config::Node& node) {
    YAML::Emitter out;
    emit_node(out, node);
    return std::string(out.c_str(), out.size()) + "\n";
}

std::string fingerprint_of(const config::Plan& plan, const std::string& version, bool real_time,
                           const std::vector<std::filesystem::path>& files) {
    // The seeds count, and not the way in which they were given.
    config::Node unseeded = plan.configuration();
    unseeded.erase("seed");
    unseeded.erase("seeds");
    std::string all =
        fmt::format("{} {}{} {}\n{}", kRecordFormat, version, real_time ? " real" : "",
                    fmt::join(plan.seeds(), ","), yaml_text(unseeded));
    for (const std::filesystem::path& file : files) {
        if (is_other(status(file))) {
            throw config::Error(file.string(), "",
                                "every run reads it, so it must be a plain file");
        }
        all += fmt::format("{:016x}\n", checksum_of(read_whole_file(file)));
    }
    return fmt::format("{:016x}", checksum_of(all));
}

std::string experiment_record(const config::Plan& plan, const Identity& identity) {
    Record variables = Record::object();
    for (const config::Plan::Swept& variable : plan.swept()) {
        variables[variable.name] = variable.values;
    }
    return record_text({{"format", kRecordFormat},
                        {"ronic", identity.version},
                        {"clock", identity.real_time ? "real" : "virtual"},
                        {"name", identity.name},
                        {"title", plan.title()},
                        {"variants", plan.variants()},
                        {"variables", variables},
                        {"seeds", plan.seeds()},
                        {"runs", count_runs(plan)},
                        {"configuration", yaml_text(plan.configuration())},
                        {"fingerprint", identity.fingerprint}});
}

std::optional<std::string> recorded_fingerprint(const std::filesystem::path& file) {
    const Record record = parse_record(file);
    const auto found = record.find("fingerprint");
    if (found == record.end() || !found->is_string() || !record.contains("ronic")) {
        return std::nullopt;
    }
    return found->get<std::string>();
}

std::string run_record(const config::Plan& plan, size_t run, const Outcome& outcome) {
    const config::Plan::Point point = plan.point(point_of_run(plan, run));
    Record variables = Record::object();
    for (size_t at = 0; at < point.values.size(); ++at) {
        variables[plan.swept()[at].name] = point.values[at];
    }
    config::Node scenario = plan.scenario(point_of_run(plan, run));
    escape_dollars(scenario);
    config::assign(scenario, fmt::format("seed={}", seed_of_run(plan, run)), "");
    return record_text({{"format", kRecordFormat},
                        {"variant", point.variant},
                        {"variables", variables},
                        {"seed", seed_of_run(plan, run)},
                        {"warnings", outcome.warnings},
                        {"notes", outcome.notes},
                        {"configuration", yaml_text(scenario)}});
}

std::vector<std::string> recorded_warnings(const std::filesystem::path& file) {
    try {
        return parse_record(file).at("warnings").get<std::vector<std::string>>();
    } catch (const Record::exception&) {
        throw config::Error(file.string(), "", "is damaged; remove its folder to run it again");
    }
}

}  // namespace ronic::experiment
