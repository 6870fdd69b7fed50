// cm-loss: what a program sees through the stock librdmacm when the daemon ends under it.
#include <atomic>
#include <map>
#include <set>
#include <string_view>
#include <thread>

#include "test/cm/ends.h"
#include "test/programs/common/daemon_end.h"

namespace programs {
namespace {

using namespace std::chrono_literals;

// Reads until the channel fails. A stopping daemon may have disconnected an id first.
std::multiset<rdma_cm_id*> removed_ids(rdma_event_channel* channel) {
    std::multiset<rdma_cm_id*> removed;
    expect(readable(channel, kPatienceMs), "the channel to be readable");
    for (rdma_cm_event* event = nullptr; rdma_get_cm_event(channel, &event) == 0;) {
        if (event->event == RDMA_CM_EVENT_DEVICE_REMOVAL) {
            removed.insert(event->id);
        }
        rdma_ack_cm_event(event);
    }
    expect_equal(errno, EIO, "the error after the last event");
    return removed;
}

void each_id_on_a_device_is_removed_once() {
    Pair pair;
    pair.resolve(kFirstNic);
    pair.request();
    pair.accept();
    rdma_cm_id* idle = make_id(pair.client);
    rdma_cm_id* moved = make_id(pair.server);
    expect_call(rdma_bind_addr(moved, Address(kFirstNic, 0).get()) == 0, "rdma_bind_addr");
    expect_call(rdma_migrate_id(moved, pair.client) == 0, "rdma_migrate_id");
    end_daemon();
    expect(removed_ids(pair.server) == std::multiset{pair.passive}, "the server's removals");
    expect(removed_ids(pair.client) == std::multiset{pair.active, moved}, "the client's removals");
    expect_errno(rdma_disconnect(pair.active), EIO, "rdma_disconnect");
    for (rdma_cm_id* id : {pair.passive, pair.listener, pair.active, idle, moved}) {
        expect_errno(rdma_destroy_id(id), 0, "rdma_destroy_id");
    }
    rdma_destroy_event_channel(pair.server);
    rdma_destroy_event_channel(pair.client);
}

void destroying_an_id_waits_for_the_acknowledgement_of_its_removal() {
    constexpr const char* kGroup = "239.1.2.3";
    rdma_event_channel* channel = make_channel();
    rdma_cm_id* id = make_id(channel, RDMA_PS_UDP);
    expect_call(rdma_bind_addr(id, Address(kFirstNic, 0).get()) == 0, "rdma_bind_addr");
    expect_call(rdma_join_multicast(id, Address(kGroup, 0).get(), nullptr) == 0, "joining");
    next_event(channel, RDMA_CM_EVENT_MULTICAST_JOIN);
    end_daemon();
    rdma_cm_event* removal = nullptr;
    expect_call(rdma_get_cm_event(channel, &removal) == 0, "rdma_get_cm_event");
    expect_errno(rdma_leave_multicast(id, Address(kGroup, 0).get()), 0, "rdma_leave_multicast");
    std::atomic<bool> destroyed = false;
    std::jthread destroyer([&] { destroyed = rdma_destroy_id(id) == 0; });
    std::this_thread::sleep_for(50ms);
    expect(!destroyed, "rdma_destroy_id to wait");
    rdma_ack_cm_event(removal);
    destroyer.join();
    expect(destroyed, "rdma_destroy_id to succeed");
}

void synchronous_call_fails() {
    const Pair pair;
    pair.resolve(kFirstNic);
    expect_call(rdma_migrate_id(pair.active, nullptr) == 0, "rdma_migrate_id");
    const std::jthread ender([&] {
        expect(readable(pair.server, kPatienceMs), "the request");
        end_daemon();
    });
    rdma_conn_param offer = parameters("");
    expect(rdma_connect(pair.active, &offer) != 0, "rdma_connect to fail");
    expect_errno(rdma_destroy_id(pair.active), 0, "rdma_destroy_id");
}

// Closing waits for the daemon, so a stopped one holds the channel half closed. rping's second
// thread asks for an event at about that moment, and exits if it fails.
void reader_outlasts_a_channel_that_is_being_closed() {
    rdma_event_channel* channel = make_channel();
    signal_daemon(SIGSTOP);
    std::this_thread::sleep_for(50ms);
    std::jthread closer([&] { close(channel->fd); });
    std::this_thread::sleep_for(100ms);
    std::thread reader([&] {
        rdma_cm_event* event = nullptr;
        rdma_get_cm_event(channel, &event);
        fail("rdma_get_cm_event returned: %s", std::strerror(errno));
    });
    std::this_thread::sleep_for(100ms);
    signal_daemon(SIGCONT);
    closer.join();
    end_daemon();
    pthread_cancel(reader.native_handle());
    reader.join();
}

#define CASE(name) {#name, name}

const std::map<std::string_view, void (*)()> kCases = {
    CASE(each_id_on_a_device_is_removed_once),
    CASE(destroying_an_id_waits_for_the_acknowledgement_of_its_removal),
    CASE(synchronous_call_fails),
    CASE(reader_outlasts_a_channel_that_is_being_closed),
};

}  // namespace
}  // namespace programs

int main(int argc, char** argv) {
    const auto found = programs::kCases.find(argc == 2 ? argv[1] : "");
    if (found == programs::kCases.end()) {
        programs::fail("usage: cm-loss CASE");
    }
    found->second();
    return 0;
}
