// The tables of policies.
#include "fabric/policies.h"

#include "base/random.h"
#include "base/registry.h"

namespace ronic::fabric {
namespace {

template <typename Make>
struct Row {
    const char* name;
    Make make;
};

using RouterRow = Row<decltype(&make_router)>;
using MarkerRow = Row<decltype(&make_marker)>;
using AdmissionRow = Row<decltype(&make_admission)>;

std::unique_ptr<Marker> make_no_marker(const PortSetup& /*setup*/) {
    return nullptr;
}

constexpr std::array kRouters = {
    RouterRow{"ecmp", make_ecmp},
    RouterRow{"flowlet", make_flowlet},
};

constexpr std::array kMarkers = {
    MarkerRow{"none", make_no_marker},
    MarkerRow{"ecn", make_ecn},
    MarkerRow{"tcd", make_tcd},
};

constexpr std::array kAdmissions = {
    AdmissionRow{"dynamic", make_dynamic_limit},
    AdmissionRow{"static", make_static_limit},
};

}  // namespace

// The MACs stand for the IP addresses, since no switch here rewrites them.
uint64_t Transit::flow_hash() const {
    const uint64_t macs =
        Random(wire::load64(start)).next() + wire::load32(start + sizeof(uint64_t));
    if (ip_offset == 0) {
        return macs;
    }
    const std::byte* ip = start + ip_offset;
    const size_t ip_size = wire::ip_version(ip) == 4 ? wire::ipv4::kSize : wire::ipv6::kSize;
    return macs + (uint64_t{wire::load32(ip + ip_size)} << 32);
}

std::vector<std::string> routing_names() {
    return names_in(kRouters);
}

std::vector<std::string> marking_names() {
    return names_in(kMarkers);
}

std::vector<std::string> admission_names() {
    return names_in(kAdmissions);
}

std::unique_ptr<Router> make_router(const SwitchConfig& config, uint64_t seed) {
    return row_named(kRouters, config.routing, "routing policy").make(config, seed);
}

std::unique_ptr<Marker> make_marker(const PortSetup& setup) {
    return row_named(kMarkers, setup.config.marking, "marking policy").make(setup);
}

std::unique_ptr<Admission> make_admission(const PortSetup& setup) {
    return row_named(kAdmissions, setup.config.admission, "admission policy").make(setup);
}

}  // namespace ronic::fabric
