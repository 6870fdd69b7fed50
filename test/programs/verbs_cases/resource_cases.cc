// The lifetimes of objects, and the limits that a device advertises.
#include <dirent.h>
#include <sys/mman.h>

#include <array>
#include <cerrno>
#include <cstdio>

#include "verbs_cases/fixture.h"

namespace programs {
namespace {

constexpr ibv_qp_cap kSmallest{
    .max_send_wr = 1, .max_recv_wr = 1, .max_send_sge = 1, .max_recv_sge = 1, .max_inline_data = 0};

void objects_in_use_give_ebusy(const DeviceNames& devices) {
    const Pair pair(devices);
    const End& end = pair.requester;
    expect_equal(ibv_destroy_cq(end.send_cq.get()), EBUSY, "destroying a QP's send CQ");
    expect_equal(ibv_destroy_cq(end.receive_cq.get()), EBUSY, "destroying a QP's receive CQ");
    expect_equal(ibv_destroy_comp_channel(end.channel.get()), EBUSY, "destroying a CQ's channel");

    const Pd pd = make_pd(end.device.context);
    Mr mr = make_mr(pd, end.buffer.bytes());
    expect_equal(ibv_dealloc_pd(pd.get()), EBUSY, "freeing an MR's PD");
    mr.reset();
    ibv_qp_cap capacity = kSmallest;
    const Qp qp = make_qp(pd, end.send_cq, end.receive_cq, capacity);
    expect_equal(ibv_dealloc_pd(pd.get()), EBUSY, "freeing a QP's PD");
    pair.expect_working();
}

// Checks that a QP can have `limit` of one capacity, and not one more.
void expect_qp_limit(const Device& device, uint32_t ibv_qp_cap::* field, uint32_t limit,
                     Where where = Where::current()) {
    const Cq cq = make_cq(device.context, 1);
    ibv_qp_cap capacity = kSmallest;
    capacity.*field = limit;
    make_qp(device.pd, cq, cq, capacity);
    expect(capacity.*field >= limit, "the capacity that was asked for", where);

    ibv_qp_init_attr excessive{};
    excessive.send_cq = cq.get();
    excessive.recv_cq = cq.get();
    excessive.qp_type = IBV_QPT_RC;
    excessive.cap = kSmallest;
    excessive.cap.*field = limit + 1;
    expect(ibv_create_qp(device.pd.get(), &excessive) == nullptr, "one more to be refused", where);
    expect_equal(errno, EINVAL, "errno", where);
}

void max_qp_wr_is_exact(const DeviceNames& devices) {
    const Device device(devices.requester);
    expect_qp_limit(device, &ibv_qp_cap::max_send_wr, device.limits.max_qp_wr);
    expect_qp_limit(device, &ibv_qp_cap::max_recv_wr, device.limits.max_qp_wr);
}

void max_sge_is_exact(const DeviceNames& devices) {
    const Device device(devices.requester);
    expect_qp_limit(device, &ibv_qp_cap::max_send_sge, device.limits.max_sge);
    expect_qp_limit(device, &ibv_qp_cap::max_recv_sge, device.limits.max_sge);
}

void max_cqe_is_exact(const DeviceNames& devices) {
    const Device device(devices.requester);
    const int limit = device.limits.max_cqe;
    expect(make_cq(device.context, limit)->cqe >= limit, "the entries that were asked for");
    expect(ibv_create_cq(device.context.get(), limit + 1, nullptr, nullptr, 0) == nullptr,
           "one more to be refused");
    expect_equal(errno, EINVAL, "errno");
}

void lists_of_max_sge_pieces_carry_data(const DeviceNames& devices) {
    const uint32_t count = Device(devices.requester).limits.max_sge;
    Setup setup;
    setup.capacity.max_send_sge = count;
    setup.capacity.max_recv_sge = count;
    const Pair pair(devices, setup);
    const auto slot = [](const End& end, uint32_t index) {
        return end.whole().part(index * kMessageBytes, kMessageBytes);
    };
    Work send(IBV_WR_SEND, pair.requester.whole().part(0, 0));
    std::vector<ibv_sge> backwards;
    for (uint32_t index = 0; index < count; ++index) {
        send.pieces.push_back(slot(pair.requester, index).piece());
        backwards.push_back(slot(pair.responder, count - 1 - index).piece());
    }
    expect_equal(pair.responder.try_receive(backwards), 0, "ibv_post_recv");
    pair.requester.run(send);
    expect_completion(pair.responder.receive_cq, 0, IBV_WC_SUCCESS);
    for (uint32_t index = 0; index < count; ++index) {
        expect_bytes(slot(pair.responder, count - 1 - index).bytes,
                     slot(pair.requester, index).bytes);
    }
}

using File = std::unique_ptr<FILE, int (*)(FILE*)>;

File open_file(const char* path) {
    File file(std::fopen(path, "r"), fclose);
    expect_call(file != nullptr, path);
    return file;
}

int64_t count_descriptors() {
    const std::unique_ptr<DIR, int (*)(DIR*)> folder(opendir("/proc/self/fd"), closedir);
    expect_call(folder != nullptr, "opendir");
    int64_t count = 0;
    while (readdir(folder.get()) != nullptr) {
        ++count;
    }
    return count;
}

int64_t count_mapped_bytes() {
    long pages = 0;
    expect_equal(std::fscanf(open_file("/proc/self/statm").get(), "%ld", &pages), 1, "fields read");
    return pages * kPageBytes;
}

void reconnect_with_new_qps(Pair& pair, uint32_t first_psn) {
    for (End* end : {&pair.requester, &pair.responder}) {
        end->qp.reset();
        end->qp = make_qp(end->device.pd, end->send_cq, end->receive_cq, end->capacity);
        end->link.first_psn = first_psn;
    }
    pair.connect_ends();
    pair.expect_readable(pair.responder.message());
}

void ten_thousand_connections_leave_nothing_behind(const DeviceNames& devices) {
    constexpr uint32_t kConnections = 10'000;
    constexpr int64_t kAllowedGrowthBytes = 256 * kKiB;  // Under 30 bytes a connection.
    Pair pair(devices);
    reconnect_with_new_qps(pair, 0);
    const int64_t descriptors = count_descriptors();
    const int64_t mapped_bytes = count_mapped_bytes();
    for (uint32_t connection = 1; connection <= kConnections; ++connection) {
        reconnect_with_new_qps(pair, connection);
    }
    expect_equal(count_descriptors(), descriptors, "the number of descriptors");
    expect(count_mapped_bytes() - mapped_bytes <= kAllowedGrowthBytes, "no growth in memory");
}

void iova_needs_the_page_offset_of_its_address(const DeviceNames& devices) {
    const Device device(devices.requester);
    const Mapping pages(kPageBytes);
    uint8_t* start = &pages.bytes()[kWordBytes];
    const auto at = [&](uint64_t iova) {
        return Mr(ibv_reg_mr_iova(device.pd.get(), start, kWordBytes, iova, kFullAccess));
    };
    expect(at(kMiB + kWordBytes) != nullptr, "an MR");
    expect(at(kMiB) == nullptr && errno == EINVAL, "EINVAL");
}

void memory_for_windows_must_be_writable(const DeviceNames& devices) {
    const Device device(devices.requester);
    const Mapping pages(kPageBytes);
    expect_call(mprotect(pages.bytes().data(), kPageBytes, PROT_READ) == 0, "mprotect");
    const auto with = [&](unsigned access) {
        return Mr(ibv_reg_mr(device.pd.get(), pages.bytes().data(), kPageBytes, access));
    };
    expect(with(IBV_ACCESS_REMOTE_READ) != nullptr, "an MR");
    expect(with(IBV_ACCESS_MW_BIND) == nullptr && errno == EFAULT, "EFAULT");
}

void port_says_that_it_has_a_connection_manager(const DeviceNames& devices) {
    expect((Device(devices.requester).port.port_cap_flags & IBV_PORT_CM_SUP) != 0, "the flag");
}

constexpr std::array kResourceCases = {
    NAMED_CASE(iova_needs_the_page_offset_of_its_address),
    NAMED_CASE(memory_for_windows_must_be_writable),
    NAMED_CASE(port_says_that_it_has_a_connection_manager),
    NAMED_CASE(objects_in_use_give_ebusy),
    NAMED_CASE(max_qp_wr_is_exact),
    NAMED_CASE(max_sge_is_exact),
    NAMED_CASE(max_cqe_is_exact),
    NAMED_CASE(lists_of_max_sge_pieces_carry_data),
    NAMED_CASE(ten_thousand_connections_leave_nothing_behind),
};

}  // namespace

Cases resource_cases() {
    return kResourceCases;
}

}  // namespace programs
