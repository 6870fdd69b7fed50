#include "nic/scheduler_stage.h"

namespace ronic::nic {

bool SchedulerStage::poll(Instant now) {
    // Credits are read before reports. The transport publishes a report before the packets of its
    // grant, so a flow is back with the policy by the time its credits are given out again.
    size_t events = channels_.credits.drain(sched::kMaxCredits,
                                            [&](uint32_t packets) { arbiter_.on_sent(packets); });
    events += channels_.reports.drain(sched::kMaxCredits, [&](const sched::Report& report) {
        arbiter_.on_report(flow(report.qp), report, now);
    });
    events += channels_.wakes.drain(Channels::kDepth, [&](const sched::Wake& wake) {
        arbiter_.on_wake(flow(wake.qp), wake, now);
    });
    events += channels_.doorbells.drain(Channels::kDepth, [&](const sched::Doorbell& doorbell) {
        arbiter_.on_doorbell(flow(doorbell.qp), doorbell, now);
    });
    // After the credits, since tx returns those of the frames that a pause has set aside.
    arbiter_.set_paused(gate_.held(), now);
    while (const std::optional<sched::Grant> grant = arbiter_.next_grant(now)) {
        channels_.grants.push(*grant);
        ++events;
    }
    channels_.grants.publish();
    return events != 0;
}

}  // namespace ronic::nic
