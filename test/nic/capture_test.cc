// What a NIC's capture holds, and how it is started and stopped.
#include "test/capture/scratch_file.h"
#include "test/nic/fixture/pair.h"

namespace ronic::test {
namespace {

struct Capture : testing::Test, Pair {
    void write_on(const Connection& on, size_t size) {
        on.requester.post(work(IBV_WR_RDMA_WRITE, 1, size));
        run();
    }

    int refusal(const capture::Config& config, Host& host) {
        try {
            host.nic.set_capture(config);
        } catch (const std::system_error& error) {
            return error.code().value();
        }
        return 0;
    }

    ScratchFile file;
};

TEST_F(Capture, HoldsBothDirectionsFromItsStartToItsStop) {
    write_on(connection, 8);
    b.nic.set_capture({file.path});
    write_on(connection, 2 * kMtu);
    b.nic.set_capture({});
    write_on(connection, 8);
    EXPECT_EQ(file.trace(), "RC_WRITE_FIRST 1, RC_WRITE_LAST 2, RC_ACK 2");
    EXPECT_EQ(b.counter("capture_packets"), 3U);
}

TEST_F(Capture, OfOneQpHasWhatItSendsAndReceives) {
    const Connection other = add_connection({.first_psn = 100});
    a.nic.set_capture({.file = file.path, .qp = other.requester.number});
    write_on(connection, 8);
    write_on(other, 8);
    a.nic.set_capture({});
    EXPECT_EQ(file.trace(), "RC_WRITE_ONLY 100, RC_ACK 100");
}

TEST_F(Capture, HoldsALoopedFrameOnce) {
    const Connection looped = add_connection(a, a, {});
    a.nic.set_capture({.file = file.path, .qp = looped.responder.number});
    looped.requester.post({IBV_WR_RDMA_WRITE, 1});
    run();
    a.nic.set_capture({});
    EXPECT_EQ(file.trace(), "RC_WRITE_ONLY 0, RC_ACK 0");
}

TEST_F(Capture, ShowsWhatTheFaultsLeft) {
    a.nic.set_faults({.drop_nth = {2}});
    a.nic.set_capture({file.path});
    write_on(connection, 3 * kMtu);
    a.nic.set_capture({});
    EXPECT_EQ(file.trace(),
              "RC_WRITE_FIRST 0, RC_WRITE_LAST 2, RC_ACK 1, "
              "RC_WRITE_MIDDLE 1, RC_WRITE_LAST 2, RC_ACK 2");
}

TEST_F(Capture, StartsItsFileAnewWhenASettingChanges) {
    a.nic.set_capture({file.path});
    write_on(connection, 8);
    a.nic.set_capture({.file = file.path, .snap_bytes = 64});
    write_on(connection, 8);
    a.nic.set_capture({});
    EXPECT_EQ(file.trace(), "RC_WRITE_ONLY 1, RC_ACK 1");
}

TEST_F(Capture, GoesOnWhenAChangeIsRefused) {
    a.nic.set_capture({file.path});
    write_on(connection, 8);
    EXPECT_EQ(refusal({file.path + "/below"}, a), ENOTDIR);
    EXPECT_EQ(refusal({"/dev/null"}, a), EINVAL);
    EXPECT_EQ(refusal({.file = file.path, .buffer_mib = 0}, a), EINVAL);
    EXPECT_EQ(refusal({file.path}, b), EBUSY);
    EXPECT_EQ(a.nic.capture().file, file.path);
    write_on(connection, 8);
    a.nic.set_capture({});
    EXPECT_EQ(file.trace(), "RC_WRITE_ONLY 0, RC_ACK 0, RC_WRITE_ONLY 1, RC_ACK 1");
}

}  // namespace
}  // namespace ronic::test
