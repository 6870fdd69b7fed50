#include "control/cm/service.h"

#include <sys/random.h>

#include <algorithm>

#include "base/check.h"

namespace ronic::control {
namespace {

// Not the configuration's seed: peers remember the ids of a daemon that has been restarted.
uint64_t fresh_seed() {
    uint64_t seed = 0;
    checked(getrandom(&seed, sizeof seed, 0), "getrandom");
    return seed;
}

// Its first address of a family, and a link-local one only if there is no other.
std::optional<LocalEnd> first_address(CmDevice& device, bool v4) {
    std::optional<LocalEnd> first;
    for (const wire::IpAddress& gid : device.nic().gids()) {
        if (gid.is_v4() == v4 && (!first || (first->gid.is_link_local() && !gid.is_link_local()))) {
            first = {&device, gid};
        }
    }
    return first;
}

// Whether the NIC is on the destination's link, as opposed to having a gateway.
bool on_link(const nic::Nic& nic, const wire::IpAddress& destination) {
    return destination.is_link_local() || nic.config().neighbours.contains(destination) ||
           std::ranges::any_of(nic.config().addresses, [&](const nic::InterfaceAddress& own) {
               return own.covers(destination);
           });
}

}  // namespace

CmService::CmService(std::span<nic::Nic* const> nics) : tables_(fresh_seed()) {
    for (nic::Nic* nic : nics) {
        devices_.emplace_back(*nic, tables_, fresh_seed());
    }
}

std::optional<LocalEnd> CmService::owner_of(const SocketAddress& address) {
    for (CmDevice& device : devices_) {
        if (address.is_localhost()) {
            return first_address(device, address.ip.is_v4());
        }
        if (device.gid_index(address.ip)) {
            return LocalEnd{&device, address.ip};
        }
    }
    return std::nullopt;
}

// Another NIC on the destination's link comes before the NIC that owns it, so that two programs on
// one daemon really use the link. A gateway comes last.
std::optional<LocalEnd> CmService::source_for(const wire::IpAddress& destination) {
    std::optional<LocalEnd> owner;
    std::optional<LocalEnd> routed;
    for (CmDevice& device : devices_) {
        if (destination.is_multicast()) {
            routed = routed ? routed : first_address(device, destination.is_v4());
        } else if (device.gid_index(destination)) {
            owner = {&device, destination};
        } else if (const auto source = device.nic().source_for(destination)) {
            if (on_link(device.nic(), destination)) {
                return LocalEnd{&device, *source};
            }
            routed = routed.value_or(LocalEnd{&device, *source});
        }
    }
    return owner ? owner : routed;
}

void CmService::add_counters_to(CounterValues& values, const nic::Nic& nic) const {
    for (const CmDevice& device : devices_) {
        if (&device.nic() == &nic) {
            device.add_counters_to(values);
        }
    }
}

}  // namespace ronic::control
