// Two real NICs back to back in real time, on the daemon's own executor.
#pragma once

#include <thread>

#include "nic/nic.h"
#include "runtime/eal.h"
#include "runtime/placement.h"
#include "test/nic/fixture/program.h"
#include "test/threads/wiring.h"

namespace ronic::test {

struct Arrangement {
    const char* name;
    runtime::Layout layout;
    uint32_t shards = 1;
    size_t queues = 1;
    bool models_caches = false;
};

// The lcores run for as long as it lives. They sleep as soon as they are idle.
class Rig {
public:
    explicit Rig(const Arrangement& arrangement)
        : placement_(runtime_config(arrangement), nic::kStageNames),
          port_a_(pool_, arrangement.queues),
          port_b_(pool_, arrangement.queues),
          a_(config_of(0, arrangement), surroundings(port_a_)),
          b_(config_of(1, arrangement), surroundings(port_b_)) {
        port_a_.send_to(port_b_);
        port_b_.send_to(port_a_);
        place(a_, arrangement);
        place(b_, arrangement);
        placement_.start();
    }
    Rig(const Rig&) = delete;
    Rig& operator=(const Rig&) = delete;
    ~Rig() { placement_.stop(); }

    nic::Nic& a() { return a_; }
    nic::Nic& b() { return b_; }

private:
    // A process has one EAL in its life, so the tests share it.
    static runtime::Config runtime_config(const Arrangement& arrangement) {
        static const runtime::Eal eal({.lcores = nic::kStageCount});
        return {.placement = arrangement.layout, .shards = arrangement.shards, .idle = {Nanos{}}};
    }

    static nic::Config config_of(uint32_t index, const Arrangement& arrangement) {
        constexpr uint32_t kFirstAddress = 0xc0000201;  // 192.0.2.1
        const wire::IpAddress address = wire::IpAddress::v4(kFirstAddress + index);
        return {.name = "ronic" + std::to_string(index),
                .mac = wire::derived_mac(address),
                .addresses = {{address, 24}},
                .derive_neighbours = false,
                .shards = arrangement.shards,
                .cache = {.miss_latency = Nanos(arrangement.models_caches ? 100 : 0)}};
    }

    nic::Surroundings surroundings(dataplane::Port& port) {
        return {.port = port,
                .pool = pool_,
                .executor = placement_,
                .near_shard = std::bind_front(&runtime::Placement::prepare, &placement_)};
    }

    // Without shards, a stage's place in the list is its role.
    void place(const nic::Nic& nic, const Arrangement& arrangement) {
        for (uint32_t shard = 0; shard < arrangement.shards; ++shard) {
            size_t role = 0;
            for (dataplane::Stage* stage : nic.stages(shard)) {
                placement_.add(*stage, role++, shard);
            }
        }
    }

    runtime::Placement placement_;
    MallocPool pool_;
    ChannelPort port_a_;
    ChannelPort port_b_;
    nic::Nic a_;
    nic::Nic b_;
};

// Calls `step` until it returns true. False if that takes so long that something must be stuck.
inline bool eventually(const std::function<bool()>& step) {
    const Instant end = std::chrono::steady_clock::now() + std::chrono::seconds(60);
    while (!step()) {
        if (std::chrono::steady_clock::now() > end) {
            return false;
        }
        std::this_thread::sleep_for(std::chrono::microseconds(20));
    }
    return true;
}

}  // namespace ronic::test
