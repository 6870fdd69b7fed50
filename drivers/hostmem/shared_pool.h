// A client's pool, mapped on terms that keep the client from faulting or exhausting the daemon.
#pragma once

#include "base/descriptor.h"
#include "memory/address_space.h"

namespace ronic::hostmem {

// For all clients together: half of the default vm.max_map_count, and an eighth of the addresses.
inline constexpr uint64_t kMaxMappings = 32768;
inline constexpr uint64_t kMaxMappedBytes = uint64_t{1} << 44;

class SharedPool {
public:
    // Throws EINVAL unless `file` is a memfd of ordinary pages, sealed against shrinking.
    explicit SharedPool(Descriptor file);

    // As AddressSpace::map. The mapping may outlive the pool.
    memory::Mapping map(uint64_t offset, uint64_t size) const;

private:
    Descriptor file_;
};

}  // namespace ronic::hostmem
