#include "config/load.h"

#include "config/document.h"
#include "config/nics.h"
#include "config/sections.h"

namespace ronic::config {
namespace {

// In the loopback range, so that a program's TCP side channel can use the same address.
constexpr const char* kDefaultNics = R"(
ronic0: {address: 127.77.0.1/8, port: {type: ring, peer: ronic1}}
ronic1: {address: 127.77.0.2/8, port: {type: ring, peer: ronic0}}
)";

Node nic_on_interface(const std::string& name) {
    Node nics = parse_value("ronic0: {port: {type: af_packet, iface: NAME}}", "--iface " + name);
    nics.find("ronic0")->find("port")->find("iface")->text = name;
    return nics;
}

// Before the assignments, so that they can change these NICs as they would a file's.
void supply_nics(Node& root, const std::optional<std::string>& interface) {
    Node* given = root.find("nics");
    if (given != nullptr && !Value(*given, given->name).entries().empty()) {
        if (interface) {
            throw Error(given->origin, given->name,
                        "--iface makes the only NIC; drop it, and give a NIC here "
                        "`port: {type: af_packet, iface: NAME}`");
        }
        return;
    }
    Node nics = interface ? nic_on_interface(*interface)
                          : parse_value(kDefaultNics, std::string(kDefaultOrigin));
    nics.name = "nics";
    root.kind = Node::Kind::kMap;
    (given != nullptr ? *given : root.children.emplace_back()) = std::move(nics);
}

Settings read_settings(const Node& root) {
    Settings settings{.given = root};
    nic::Config common;
    Section section(Value(root, ""));
    const Value nics = *section.find("nics");
    read_stage_sections(section, common);
    read_daemon_sections(section, settings);
    section.finish();
    common.seed = settings.seed;
    settings.nics = read_nics(nics, common);
    return settings;
}

}  // namespace

Settings load(const Sources& sources) {
    Node root = sources.file ? parse_file(*sources.file) : Node{};
    // Refuses a file that is not a map.
    Value(root, "").entries();
    supply_nics(root, sources.interface);
    for (const std::string& assignment : sources.assignments) {
        assign(root, assignment, "--set " + assignment);
    }
    return read_settings(root);
}

Settings changed(const Settings& settings, const std::vector<std::string>& assignments) {
    Node root = settings.given;
    for (const std::string& assignment : assignments) {
        if (assignment.find('=') == std::string::npos) {
            root.erase(assignment);
        } else {
            assign(root, assignment, "");
        }
    }
    return read_settings(root);
}

}  // namespace ronic::config
