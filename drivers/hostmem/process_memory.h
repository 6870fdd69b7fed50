// The memory of another process: its pool mapped here, and the rest copied by the kernel.
#pragma once

#include <sys/types.h>

#include <atomic>

#include "base/descriptor.h"
#include "drivers/hostmem/shared_pool.h"
#include "memory/address_space.h"

namespace ronic::hostmem {

class ProcessMemory final : public memory::AddressSpace {
public:
    // `pid` may be zero, or `memory`, the process's /proc/self/mem, absent, but not both.
    // Throws std::system_error if a descriptor is not what it should be.
    ProcessMemory(pid_t pid, Descriptor pool, Descriptor memory);

    memory::Mapping map(uint64_t pool_offset, uint64_t size) override;
    bool read(std::span<const memory::Piece> pieces) override;
    bool write(std::span<const memory::Piece> pieces) override;

private:
    struct Direction;

    bool copy(const Direction& direction, std::span<const memory::Piece> pieces);
    bool has_exited() const;

    pid_t pid_;
    SharedPool pool_;
    Descriptor memory_;
    Descriptor process_;  // A pidfd, where the kernel has them.
    std::atomic<bool> by_pid_;
};

}  // namespace ronic::hostmem
