// DPDK's environment abstraction layer, from its start to its clean-up.
#pragma once

#include "runtime/eal_arguments.h"
#include "runtime/eal_log.h"

namespace ronic::runtime {

// A process can make one in its life, and must have no other threads yet. Unless the needs say
// otherwise it takes no privileges, hugepages or files, so any number of processes can have one.
class Eal {
public:
    // A failure throws std::runtime_error, with what EAL said and what to do.
    explicit Eal(const EalNeeds& needs);
    Eal(const Eal&) = delete;
    Eal& operator=(const Eal&) = delete;
    ~Eal();

    EalLog& log() { return log_; }

private:
    EalLog log_;
    EalArguments arguments_;  // EAL keeps pointers into these.
};

}  // namespace ronic::runtime
