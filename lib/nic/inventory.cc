#include "nic/inventory.h"

#include <cerrno>

#include "base/check.h"
#include "hostif/device_limits.h"
#include "nic/xrcd.h"

namespace ronic::nic {

Inventory::Inventory(uint64_t seed)
    : seed_(seed),
      stocks_{{{"contexts", {1, hostif::kMaxContexts + 1}},
               {"pds", {1, hostif::kMaxPds + 1}},
               {"mrs", {1, hostif::kMaxMrs + 1}},
               // Windows and regions share the table of keys.
               {"mws", {hostif::kMaxMrs + 1, hostif::kMaxMrs + hostif::kMaxMws + 1}},
               {"cqs", {1, hostif::kMaxCqs + 1}},
               {"qps", {hostif::kFirstQpSlot, hostif::kQpSlots}},
               {"srqs", {1, hostif::kMaxSrqs + 1}},
               {"ahs", {1, hostif::kMaxAhs + 1}},
               {"xrcds", {1, hostif::kMaxXrcds + 1}}}},
      xrcds_(std::make_unique<XrcdRegistry>()) {}

Inventory::~Inventory() = default;

void Inventory::add_gauges_to(CounterValues& values) const {
    const std::scoped_lock lock(mutex_);
    for (const Stock& each : stocks_) {
        values[each.name] = each.slots.in_use();
    }
}

Inventory::Lease::Lease(Inventory& inventory, Resource resource)
    : inventory_(inventory), resource_(resource) {
    const std::scoped_lock lock(inventory_.mutex_);
    Stock& stock = inventory_.stock(resource_);
    if (stock.slots.exhausted()) {
        throw_error(ENOMEM, std::string("the NIC has no more ") + stock.name);
    }
    slot_ = stock.slots.take();
    epoch_ = static_cast<uint32_t>(Random(inventory_.seed_ + slot_).next()) + stock.leases[slot_]++;
}

Inventory::Lease::~Lease() {
    const std::scoped_lock lock(inventory_.mutex_);
    inventory_.stock(resource_).slots.give_back(slot_);
}

}  // namespace ronic::nic
