#include <gtest/gtest.h>

#include "nic/link_state.h"

namespace ronic::nic {
namespace {

using namespace std::chrono_literals;
using Events = std::vector<ibv_event_type>;

// A LinkState between a port whose cable can be pulled, its stage, and a program.
class Cabled final : dataplane::Port,
                     public dataplane::Stage,
                     dataplane::Waker,
                     transport::EventQueue {
public:
    explicit Cabled(bool plugged) : plugged_(plugged) {
        set_waker(this);
        link.follow_carrier(*this, *this);
        link.add_listener(*this);
    }

    void plug(bool plugged) {
        plugged_ = plugged;
        receive({}, {});
    }

    Events take_events() { return std::exchange(events_, {}); }

    bool poll(Instant now) override {
        if (now >= link.next_deadline()) {
            link.on_deadline(now);
        }
        return false;
    }

    LinkState link;

private:
    size_t receive(std::span<dataplane::Packet> /*packets*/, Instant /*now*/) override {
        report_link(plugged_);
        return 0;
    }
    size_t send(std::span<const dataplane::Packet> /*packets*/, Instant /*now*/) override {
        return 0;
    }
    bool link_up() const override { return plugged_; }
    void wake() override { poll({}); }
    bool post(uint64_t /*cookie*/, ibv_event_type type) override {
        events_.push_back(type);
        return true;
    }
    uint32_t withdraw(uint64_t /*cookie*/) override { return 0; }

    bool plugged_;
    Events events_;
};

TEST(Carrier, IsToldToProgramsOnceForEachChange) {
    Cabled nic(true);
    for (const bool plugged : {true, false, false, true, true}) {
        nic.plug(plugged);
    }
    EXPECT_EQ(nic.take_events(), (Events{IBV_EVENT_PORT_ERR, IBV_EVENT_PORT_ACTIVE}));
    EXPECT_EQ(nic.link.counters().downed.value(), 1);
    EXPECT_EQ(nic.link.next_deadline(), kNever);
}

TEST(Carrier, ThatIsMissingAtTheStartHasNotBeenLost) {
    Cabled nic(false);
    nic.plug(false);
    nic.plug(true);
    EXPECT_EQ(nic.take_events(), Events{IBV_EVENT_PORT_ACTIVE});
    EXPECT_EQ(nic.link.counters().downed.value(), 0);
}

TEST(Carrier, DoesNotBringUpALinkThatWasTakenDownNorTheReverse) {
    Cabled nic(true);
    nic.link.set(false);
    nic.plug(false);
    nic.plug(true);
    nic.plug(false);
    nic.link.set(true);
    EXPECT_EQ(nic.take_events(), Events{IBV_EVENT_PORT_ERR});
    nic.plug(true);
    EXPECT_EQ(nic.take_events(), Events{IBV_EVENT_PORT_ACTIVE});
}

TEST(Carrier, LeavesAPlannedOutageWhereItWas) {
    Cabled nic(true);
    nic.link.follow({.up = 5ms});
    nic.poll({});
    nic.plug(false);
    EXPECT_FALSE(nic.link.down());
    nic.plug(true);
    EXPECT_EQ(nic.link.next_deadline(), Instant(5ms));
}

}  // namespace
}  // namespace ronic::nic
