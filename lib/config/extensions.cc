#include "config/extensions.h"

#include "config/parsers.h"

namespace ronic::config {
namespace {

using namespace std::chrono_literals;

void read_selective(Section& section, transport::SelectiveConfig& config) {
    section.read("enabled", config.enabled, boolean);
    section.read("reordering_us", config.reordering, Duration{1us, 10s});
    section.read("probe_us", config.probe, Duration{1us, 10s, 1us});
    section.read("held_packets", config.held_packets, Integer{0, transport::kMaxHeldPackets});
}

void read_multipath(Section& section, transport::MultipathConfig& config) {
    section.read("paths", config.paths, Integer{1, transport::kMaxPaths});
}

}  // namespace

void read_extensions(Section& section, transport::Extensions& config) {
    section.nested("selective", config.selective, read_selective);
    section.nested("multipath", config.multipath, read_multipath);
}

}  // namespace ronic::config
