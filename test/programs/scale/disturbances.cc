#include "scale/disturbances.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <string>

#include "scale/connections.h"

namespace programs {
namespace {

using Begin = std::function<void()>;

void do_nothing(size_t /*amount*/, const Begin& begin) {
    begin();
}

// It never calls ronic, so this shows what the bystander loses just by sharing the processors.
void spin(size_t milliseconds, const Begin& begin) {
    begin();
    const Stopwatch stopwatch;
    while (stopwatch.elapsed_ms() < static_cast<int64_t>(milliseconds)) {
    }
}

// Nor does this. A virtual machine may stop while it hands freed memory back to its host.
void free_memory(size_t mebibytes, const Begin& begin) {
    const Mapping memory(mebibytes * kMiB);
    std::ranges::fill(memory.bytes(), 1);
    begin();
}

template <bool kTouched>
void register_and_deregister(size_t mebibytes, const Begin& begin) {
    const Device device("ronic0");
    const Mapping memory(mebibytes * kMiB);
    if (kTouched) {
        std::ranges::fill(memory.bytes(), 1);
    }
    begin();
    make_mr(device.pd, memory.bytes()).reset();
}

void connect_and_use(Connections& connections, size_t count) {
    connections.add(count, 1);
    for (size_t connection = 0; connection < count; ++connection) {
        connections.post(connection, IBV_WR_RDMA_WRITE, {0, 1});
    }
    for (size_t completed = 0; completed < count;) {
        completed += connections.await().size();
    }
}

void destroy_qps(size_t count, const Begin& begin) {
    Connections connections(kPageBytes, count);
    connect_and_use(connections, count);
    begin();
    connections.destroy_all();
}

void abandon_qps(size_t count, const Begin& begin) {
    Connections connections(kPageBytes, count);
    connect_and_use(connections, count);
    begin();
    _exit(0);
}

constexpr auto kDisturbances = std::to_array<std::pair<std::string_view, Disturbance>>({
    {"nothing", do_nothing},
    {"spin", spin},
    {"free", free_memory},
    {"register", register_and_deregister<true>},
    {"register-untouched", register_and_deregister<false>},
    {"destroy", destroy_qps},
    {"exit", abandon_qps},
});

}  // namespace

Disturbance find_disturbance(std::string_view name) {
    for (const auto& [known, disturbance] : kDisturbances) {
        if (known == name) {
            return disturbance;
        }
    }
    fail("unknown disturbance: %s", std::string(name).c_str());
}

}  // namespace programs
