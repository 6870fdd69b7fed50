// Protection domains and memory regions, on the control path.
#pragma once

#include "hostif/commands.h"
#include "memory/key_table.h"
#include "nic/inventory.h"
#include "nic/nic.h"

namespace ronic::nic {

class Pd {
public:
    explicit Pd(Nic& nic) : lease_(nic.inventory(), Resource::kPd) {}

    memory::Domain domain() const { return static_cast<memory::Domain>(lease_.slot()); }

private:
    Inventory::Lease lease_;
};

// Its key works from construction to destruction.
class Mr {
public:
    Mr(Nic& nic, memory::AddressSpace& space, std::shared_ptr<Pd> pd,
       const hostif::RegisterMr& request);
    ~Mr();

    uint32_t key() const { return key_; }

private:
    Nic& nic_;
    std::shared_ptr<Pd> pd_;
    Inventory::Lease lease_;
    memory::Region region_;
    uint32_t key_;
};

}  // namespace ronic::nic
