// Runs a group's pattern where only some of its hosts are. Every daemon has a replica with the same
// seed, so all of them open the same flows at the same times, and each carries out its own share.
#pragma once

#include "base/fifo.h"
#include "config/scenario.h"
#include "workload/pattern.h"

namespace ronic::realtime {

// The hosts that one daemon's NICs stand for.
struct HostRange {
    workload::HostId first = 0;
    size_t count = 0;

    bool has(workload::HostId host) const { return host >= first && host - first < count; }
};

// What happens at a host that is elsewhere takes no time here: a message arrives there as it is
// posted, and a flow of one message from there has completed once it is closed. So the pattern
// never waits for what only another daemon can see. Times are the scenario's.
class Replica : private workload::Programs {
public:
    // The scenario must outlive it.
    Replica(const config::Scenario& scenario, size_t group, HostRange hosts);

protected:
    // Lets the pattern act on one thing that is due, and returns whether there was any. It acts on
    // a deadline as of that time, so an lcore that is late adds to the messages' times.
    bool step(Instant now);
    // When step() next has something to do.
    Instant next_step() const { return echoes_.empty() ? pattern_->deadline() : now_; }

    // These are for what happens at the hosts that are here.
    void tell_completion(const workload::FlowSpec& spec, Instant now);
    void tell_arrival(const workload::FlowSpec& spec, Instant now);

    const workload::Group& group_;
    const HostRange hosts_;

private:
    struct Opened {
        workload::FlowSpec spec;
        uint64_t posts = 0;
    };

    // What a host that is elsewhere has to tell the pattern.
    struct Echo {
        workload::FlowId flow = 0;
        bool arrival = false;
    };

    // They hear of every flow, wherever its hosts are.
    virtual workload::FlowId on_open(const workload::FlowSpec& spec, Instant now) = 0;
    virtual void on_post(workload::FlowId flow, uint64_t bytes, Instant now) = 0;
    virtual void on_close(workload::FlowId /*flow*/, Instant /*now*/) {}
    virtual void on_job(Instant /*start*/, Instant /*end*/) {}

    BitRate link_rate(workload::HostId host) const final { return scenario_.nics[host].link_rate; }
    workload::FlowId open(const workload::FlowSpec& spec) final;
    void post(workload::FlowId flow, uint64_t bytes) final;
    void close(workload::FlowId flow) final;
    void record_job(Instant start, Instant end) final { on_job(start, end); }

    const config::Scenario& scenario_;
    std::vector<Opened> opened_;  // By id.
    Fifo<Echo> echoes_;
    Instant now_{};  // Of the event in hand.
    std::unique_ptr<workload::Pattern> pattern_;
};

}  // namespace ronic::realtime
