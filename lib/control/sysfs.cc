#include "control/sysfs.h"

#include <fmt/core.h>

#include <fstream>

#include "base/check.h"
#include "hostif/device_limits.h"

namespace ronic::control {
namespace {

namespace fs = std::filesystem;

void put(const fs::path& file, const std::string& line) {
    fs::create_directories(file.parent_path());
    std::ofstream stream(file);
    stream << line << '\n';
    stream.close();
    if (!stream) {
        throw_error(errno, "cannot write " + file.string());
    }
}

// As the kernel prints GUIDs and GIDs: four digits between colons.
std::string hex_groups(std::span<const uint8_t> bytes) {
    std::string text;
    for (size_t at = 0; at < bytes.size(); at += 2) {
        text += fmt::format("{}{:02x}{:02x}", at == 0 ? "" : ":", bytes[at], bytes[at + 1]);
    }
    return text;
}

void write_port(const fs::path& port, const nic::Nic& nic) {
    put(port / "link_layer", "Ethernet");
    put(port / "pkeys/0", "0xffff");
    for (size_t index = 0; index < hostif::kGidTableSize; ++index) {
        const std::string name = std::to_string(index);
        const bool used = index < nic.gids().size();
        put(port / "gids" / name, hex_groups((used ? nic.gids()[index] : wire::IpAddress{}).bytes));
        put(port / "gid_attrs/types" / name, "RoCE v2");
        if (used && !nic.config().interface.empty()) {
            put(port / "gid_attrs/ndevs" / name, nic.config().interface);
        }
    }
}

void write_device(const fs::path& classes, size_t index, const nic::Nic& nic) {
    const std::string& name = nic.config().name;
    const fs::path verbs = classes / "infiniband_verbs" / fmt::format("uverbs{}", index);
    put(verbs / "ibdev", name);
    put(verbs / "dev", "0:0");
    put(verbs / "abi_version", "2");

    const fs::path device = classes / "infiniband" / name;
    const std::string guid = hex_groups(nic.config().mac.eui64());
    put(device / "node_type", "1: CA");
    put(device / "node_desc", "ronic " + name);
    put(device / "node_guid", guid);
    put(device / "sys_image_guid", guid);
    // This is what binds rdma-core's rxe provider to a device of another name.
    put(device / "device/modalias", "rdma_device:Nrxe0");
    put(verbs / "device/modalias", "rdma_device:Nrxe0");
    write_port(device / "ports" / std::to_string(hostif::kPortNumber), nic);
}

}  // namespace

void write_sysfs(const fs::path& root, std::span<nic::Nic* const> nics) {
    const fs::path classes = root / "class";
    put(classes / "infiniband_verbs/abi_version", "6");
    for (size_t index = 0; index < nics.size(); ++index) {
        write_device(classes, index, *nics[index]);
    }
}

}  // namespace ronic::control
