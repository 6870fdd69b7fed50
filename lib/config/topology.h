// The `topology` section: a shape and its sizes, or links one by one.
#pragma once

#include <filesystem>

#include "config/reader.h"
#include "fabric/topology.h"
#include "hpcc/files.h"

namespace ronic::config {

// The files that a scenario names, which are relative to its own folder.
struct Files {
    std::filesystem::path base;
    std::vector<std::filesystem::path> read;
    std::vector<std::string> notes;  // What their readers had to say.

    std::string open(const Value& value) {
        return read.emplace_back(base / value.text("the path of a file")).string();
    }
};

struct TopologySettings {
    fabric::Topology topology;
    uint32_t mtu = 4096;
    // For a file in HPCC's format: the node that each of its numbers has become, if it has a link.
    std::vector<std::optional<fabric::NodeId>> nodes_by_number;
};

// Throws std::runtime_error unless it is sound, and within the limits.
void check_topology(const fabric::Topology& topology);

TopologySettings read_topology(const Value& value, Files& files);

// Hosts keep their order, and are named by their numbers, as are switches: h7, s12.
TopologySettings topology_from(const hpcc::Topology& file);

}  // namespace ronic::config
