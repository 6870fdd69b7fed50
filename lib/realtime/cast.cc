#include "realtime/cast.h"

#include <fmt/core.h>

#include "hostif/device_limits.h"
#include "realtime/replica.h"

namespace ronic::realtime {
namespace {

// A replica to which every host is elsewhere, so that nothing takes any time.
class Rehearsal final : public Replica {
public:
    Rehearsal(const config::Scenario& scenario, size_t group, size_t room)
        : Replica(scenario, group, {}), room_(room) {
        while (!settled() && step(scenario.simulation.give_up_at)) {
        }
    }

    std::vector<workload::FlowSpec> flows;
    Instant first_post = kNever;

private:
    workload::FlowId on_open(const workload::FlowSpec& spec, Instant now) override {
        if (flows.size() == room_) {
            throw std::runtime_error(fmt::format(
                "workload.{}: a run in real time connects all of its flows beforehand, and can "
                "have {}; shorten it, or use the lasting QPs of `stream`",
                group_.name, kMostFlows));
        }
        last_open_ = now;
        posts_since_open_ = 0;
        flows.push_back(spec);
        return flows.size() - 1;
    }

    void on_post(workload::FlowId /*flow*/, uint64_t /*bytes*/, Instant now) override {
        first_post = std::min(first_post, now);
        last_post_ = now;
        ++posts_since_open_;
    }

    // Once every start is past, a pattern that posts without opening has all the flows it needs.
    bool settled() const {
        return last_post_ >= group_.start + group_.jitter &&
               (last_post_ > last_open_ || posts_since_open_ > hostif::kMaxQueueDepth);
    }

    size_t room_;
    Instant last_open_{};
    Instant last_post_{};
    uint64_t posts_since_open_ = 0;
};

}  // namespace

Cast::Cast(const config::Scenario& scenario) {
    size_t room = kMostFlows;
    for (size_t group = 0; group < scenario.groups.size(); ++group) {
        Rehearsal rehearsal(scenario, group, room);
        room -= rehearsal.flows.size();
        for (const workload::FlowSpec& spec : rehearsal.flows) {
            hosts.insert({spec.sender, spec.receiver});
        }
        first_post = std::min(first_post, rehearsal.first_post);
        flows.push_back(std::move(rehearsal.flows));
    }
}

}  // namespace ronic::realtime
