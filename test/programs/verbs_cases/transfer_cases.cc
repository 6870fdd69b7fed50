// Transfers at the edges of the protocol, on which other implementations have tripped.
#include <array>

#include "verbs_cases/fixture.h"

namespace programs {
namespace {

void zero_length_rdma_ignores_key_and_address(const DeviceNames& devices) {
    constexpr uint32_t kUnknownKey = 0xdeadbeef;
    const Pair pair(devices);
    const Region nothing = pair.requester.whole().part(0, 0);
    for (const ibv_wr_opcode opcode : {IBV_WR_RDMA_WRITE, IBV_WR_RDMA_READ}) {
        Work work(opcode, nothing);
        work.request.wr.rdma = {.remote_addr = 1, .rkey = kUnknownKey};
        pair.requester.run(work);
    }
    pair.expect_working();
}

template <uint8_t Index>
void gid_index_works(const DeviceNames& devices) {
    Setup setup;
    setup.link.gid_index = Index;
    Pair(devices, setup).expect_working();
}

// The first PSN is moved so that the wrap falls in the SEND, the WRITE and the READ in turn.
void psns_wrap_inside_every_kind_of_message(const DeviceNames& devices) {
    const uint32_t packets = kBufferBytes / bytes_of(Link().mtu);
    for (const uint32_t before_wrap :
         {0U, 1U, packets / 2, packets, packets + packets / 2, 2 * packets}) {
        Setup setup;
        setup.link.first_psn = kPsnMask - before_wrap;
        const Pair pair(devices, setup);
        pair.expect_working();
        pair.expect_working();
    }
}

void ring_indices_pass_sixteen_bits(const DeviceNames& devices) {
    constexpr uint64_t kMessages = 70'000;
    constexpr uint64_t kBatch = 100;
    Setup setup;
    setup.capacity.max_send_wr = kBatch;
    setup.capacity.max_recv_wr = kBatch;
    const Pair pair(devices, setup);
    const Work send(IBV_WR_SEND, pair.requester.message());
    for (uint64_t first = 0; first < kMessages; first += kBatch) {
        for (uint64_t id = first; id < first + kBatch; ++id) {
            pair.responder.receive(pair.responder.message(), id);
            pair.requester.post(send, id);
        }
        for (uint64_t id = first; id < first + kBatch; ++id) {
            expect_completion(pair.responder.receive_cq, id, IBV_WC_SUCCESS);
            expect_completion(pair.requester.send_cq, id, IBV_WC_SUCCESS);
        }
    }
    pair.expect_working();
}

void packet_larger_than_the_path_mtu_is_refused(const DeviceNames& devices) {
    const End requester(devices.requester, {}, 1);
    Setup narrow;
    narrow.link.mtu = IBV_MTU_256;
    const End responder(devices.responder, narrow, 2);
    connect(requester.qp, requester.link, responder.address());
    connect(responder.qp, responder.link, requester.address());
    requester.run({IBV_WR_RDMA_WRITE, requester.whole(), responder.whole()},
                  IBV_WC_REM_INV_REQ_ERR);
}

void qp_connected_to_itself_works(const DeviceNames& devices) {
    const End end(devices.requester, {}, 1);
    connect(end.qp, end.link, end.address());
    const Region target = end.whole().part(kPageBytes, kMessageBytes);
    end.receive(target);
    end.run({IBV_WR_SEND, end.message()});
    expect_completion(end.receive_cq, 0, IBV_WC_SUCCESS);
    expect_bytes(target.bytes, end.message().bytes);
}

constexpr std::array kTransferCases = {
    NAMED_CASE(zero_length_rdma_ignores_key_and_address),
    NAMED_CASE(psns_wrap_inside_every_kind_of_message),
    NAMED_CASE(ring_indices_pass_sixteen_bits),
    NAMED_CASE(packet_larger_than_the_path_mtu_is_refused),
    NAMED_CASE(qp_connected_to_itself_works),
    Case{"gid_index_0_works", gid_index_works<0>},
    Case{"gid_index_1_works", gid_index_works<1>},
    Case{"gid_index_3_works", gid_index_works<3>},
};

}  // namespace

Cases transfer_cases() {
    return kTransferCases;
}

}  // namespace programs
