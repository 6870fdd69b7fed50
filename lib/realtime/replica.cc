#include "realtime/replica.h"

#include "workload/seed.h"

namespace ronic::realtime {

Replica::Replica(const config::Scenario& scenario, size_t group, HostRange hosts)
    : group_(scenario.groups[group]),
      hosts_(hosts),
      scenario_(scenario),
      pattern_(workload::pattern_named(group_.pattern)
                   .make({group_, *this, workload::seed_for(group_.name, scenario.seed)})) {}

bool Replica::step(Instant now) {
    if (!echoes_.empty()) {
        const Echo echo = echoes_.pop();
        // A copy, since the pattern may open flows meanwhile.
        const workload::FlowSpec spec = opened_[echo.flow].spec;
        echo.arrival ? pattern_->on_arrival(spec, now_) : pattern_->on_completion(spec, now_);
        return true;
    }
    if (pattern_->deadline() > now) {
        return false;
    }
    now_ = pattern_->deadline();
    pattern_->on_deadline(now_);
    return true;
}

void Replica::tell_completion(const workload::FlowSpec& spec, Instant now) {
    now_ = now;
    pattern_->on_completion(spec, now);
}

void Replica::tell_arrival(const workload::FlowSpec& spec, Instant now) {
    now_ = now;
    pattern_->on_arrival(spec, now);
}

workload::FlowId Replica::open(const workload::FlowSpec& spec) {
    const workload::FlowId flow = on_open(spec, now_);
    opened_.resize(std::max<size_t>(opened_.size(), flow + 1));
    opened_[flow] = {spec};
    return flow;
}

void Replica::post(workload::FlowId flow, uint64_t bytes) {
    Opened& opened = opened_[flow];
    ++opened.posts;
    if (opened.spec.tells_receiver && !hosts_.has(opened.spec.receiver)) {
        echoes_.push({flow, true});
    }
    on_post(flow, bytes, now_);
}

void Replica::close(workload::FlowId flow) {
    if (opened_[flow].posts == 1 && !hosts_.has(opened_[flow].spec.sender)) {
        echoes_.push({flow, false});
    }
    on_close(flow, now_);
}

}  // namespace ronic::realtime
