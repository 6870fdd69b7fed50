// atomic-checker: each end runs a seeded series of atomics on a word of the other's, and checks
// every value that comes back. One that is executed twice, or never, spoils all that follow.
#include <unistd.h>

#include <array>
#include <string>

#include "byte_checker/side_channel.h"
#include "common/random.h"
#include "common/verbs.h"

namespace programs {
namespace {

constexpr const char* kUsage = "usage: atomic-checker DEVICE GID_INDEX TCP_PORT [SERVER]";

constexpr size_t kAtomics = 200;
constexpr uint8_t kAckTimeout = 15;  // 134 ms
constexpr uint32_t kPatienceS = 60;
constexpr useconds_t kNapUs = 1000;

struct Words {
    uint64_t target;
    std::array<uint64_t, kAtomics> results;
};

struct RemoteWord {
    uint64_t address;
    uint64_t rkey;
};

// Returns the word's value before each atomic, and after the last.
std::array<uint64_t, kAtomics + 1> post_all(const Qp& qp, const Mr& mr, const Words& words,
                                            const RemoteWord& peer) {
    std::array<uint64_t, kAtomics + 1> values{};
    Random random(1);
    for (size_t index = 0; index < kAtomics; ++index) {
        const bool adds = random.one_in(2);
        const uint64_t operand = random.next();
        values[index + 1] = adds ? values[index] + operand : operand;
        ibv_sge piece{reinterpret_cast<uintptr_t>(&words.results[index]), sizeof operand, mr->lkey};
        ibv_send_wr work{};
        work.sg_list = &piece;
        work.num_sge = 1;
        work.opcode = adds ? IBV_WR_ATOMIC_FETCH_AND_ADD : IBV_WR_ATOMIC_CMP_AND_SWP;
        work.send_flags = IBV_SEND_SIGNALED;
        work.wr.atomic = {peer.address, adds ? operand : values[index], operand,
                          static_cast<uint32_t>(peer.rkey)};
        ibv_send_wr* refused = nullptr;
        expect_equal(ibv_post_send(qp.get(), &work, &refused), 0, "ibv_post_send");
    }
    return values;
}

void await_success(const Cq& cq) {
    ibv_wc completion{};
    for (const Stopwatch waiting; !poll_one(cq, completion); usleep(kNapUs)) {
        expect(waiting.elapsed_ms() < int64_t{kPatienceS} * 1000, "a completion");
    }
    expect_equal(completion.status, IBV_WC_SUCCESS, "a completion's status");
}

void run(const Device& device, const Link& link, const SideChannel& channel) {
    const Mapping memory(sizeof(Words));
    const auto& words = *reinterpret_cast<const Words*>(memory.bytes().data());
    const Mr mr = make_mr(device.pd, memory.bytes());
    const Cq cq = make_cq(device.context, kAtomics);
    ibv_qp_cap capacity{kAtomics, 1, 1, 1, 0};
    const Qp qp = make_qp(device.pd, cq, cq, capacity);
    connect(qp, link, channel.exchange(address_of(qp, link)));
    const RemoteWord peer = channel.exchange(RemoteWord{address_of(memory.bytes()), mr->rkey});

    const auto values = post_all(qp, mr, words, peer);
    for (size_t index = 0; index < kAtomics; ++index) {
        await_success(cq);
        expect(words.results[index] == values[index], "an atomic to return the word's last value");
    }
    channel.meet();
    expect(words.target == values.back(), "the peer's atomics to have run once each");
}

}  // namespace
}  // namespace programs

int main(int argc, char** argv) {
    using namespace programs;
    if (argc != 4 && argc != 5) {
        fail("%s", kUsage);
    }
    const Device device(argv[1]);
    Link link;
    link.gid_index = std::stoi(argv[2]);
    link.ack_timeout = kAckTimeout;
    const Descriptor socket =
        argc == 5 ? connect_to_server(argv[4], argv[3]) : accept_client(argv[3]);
    run(device, link, SideChannel(socket, kPatienceS));
    return 0;
}
