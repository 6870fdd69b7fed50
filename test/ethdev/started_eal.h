// A process has one EAL in its life, so the tests share it, and one pool.
#pragma once

#include "drivers/ethdev/mbuf_pool.h"
#include "runtime/eal.h"

namespace ronic::ethdev {

inline MbufPool& test_pool() {
    constexpr size_t kPackets = 64;
    static const runtime::Eal eal({.memory_bytes = MbufPool::bytes_needed(kPackets, 1)});
    static MbufPool pool(kPackets, 1);
    return pool;
}

}  // namespace ronic::ethdev
