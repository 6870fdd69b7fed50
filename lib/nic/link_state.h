// Whether a NIC's link has been taken down on purpose, and the programs that are told when it is.
#pragma once

#include <atomic>
#include <set>

#include "base/counters.h"
#include "fault/link_schedule.h"
#include "transport/events.h"

namespace ronic::nic {

struct LinkCounters : CounterGroup {
    Counter downed{*this, "link_downed"};
};

// It belongs to the transport's thread, as every event queue does. Any thread may ask down().
class LinkState {
public:
    bool down() const { return down_.load(std::memory_order_relaxed); }

    // Each replaces what either said before.
    void set(bool up);
    void follow(const fault::LinkPlan& plan);

    Instant next_deadline() const { return schedule_.deadline(); }
    void on_deadline(Instant now);

    void add_listener(transport::EventQueue& events) { listeners_.insert(&events); }
    void remove_listener(transport::EventQueue& events) { listeners_.erase(&events); }

    const LinkCounters& counters() const { return counters_; }

private:
    void change(bool down);

    std::atomic<bool> down_ = false;
    fault::LinkSchedule schedule_;
    std::set<transport::EventQueue*> listeners_;
    LinkCounters counters_;
};

}  // namespace ronic::nic
