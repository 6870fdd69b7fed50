#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "common/random.h"
#include "scale/connections.h"
#include "scale/trials.h"

namespace programs {
namespace {

constexpr uint32_t kBytesPerConnection = 256;

// Every connection has its request outstanding at once.
void transfer_on_each(Connections& connections, size_t count, ibv_wr_opcode opcode) {
    for (size_t connection = 0; connection < count; ++connection) {
        connections.post(connection, opcode,
                         {connection * kBytesPerConnection, kBytesPerConnection});
    }
    std::vector<bool> completed(count);
    for (size_t left = count; left > 0;) {
        for (const ibv_wc& completion : connections.await()) {
            expect(!completed.at(completion.wr_id), "one completion for each connection");
            completed[completion.wr_id] = true;
            --left;
        }
    }
}

void expect_bytes(Bytes actual, Bytes expected, const char* operation) {
    const size_t offset = first_difference(actual, expected);
    if (offset != expected.size()) {
        fail("the %s of connection %zu brought wrong bytes", operation,
             offset / kBytesPerConnection);
    }
}

}  // namespace

void carry(size_t count, bool hold) {
    std::vector<uint8_t> expected(count * kBytesPerConnection);
    Random(count).fill(expected);
    Connections connections(expected.size(), count);
    const auto start = Clock::now();
    connections.add(count, 1);
    std::printf("connect_seconds %.3f\n", Seconds(Clock::now() - start).count());

    std::ranges::copy(expected, connections.local().begin());
    transfer_on_each(connections, count, IBV_WR_RDMA_WRITE);
    expect_bytes(connections.remote(), expected, "WRITE");
    std::ranges::fill(connections.local(), 0);
    transfer_on_each(connections, count, IBV_WR_RDMA_READ);
    expect_bytes(connections.local(), expected, "READ");

    std::printf("carried %zu\n", count);
    std::fflush(stdout);
    if (hold) {
        pause();
    }
}

}  // namespace programs
