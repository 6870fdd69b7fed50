// A daemon's NICs and switches on the simulator's executor, carrying programs' real bytes.
#pragma once

#include <deque>
#include <map>
#include <set>

#include "daemon/control/activity.h"
#include "daemon/settings/settings.h"
#include "fabric/network.h"
#include "lab/programs/recording.h"
#include "load/generator/service.h"
#include "sim/executor.h"
#include "sim/heap_pool.h"

namespace ronic::virtual_clock {

// Any thread may use it. The control path changes a stage on its own thread, under a lock.
class VirtualNics final : private dataplane::Executor {
public:
    VirtualNics(const daemon::Settings& settings,
                const std::optional<lab::Recording::Options>& results, const Log& log);
    ~VirtualNics() override;

    std::vector<nic::Nic*> all();
    load::Generator& traffic() { return traffic_->generator(); }
    void at_network(const std::function<void(fabric::Network&)>& change);
    control::Activity& activity() { return activity_; }

    Instant next_event() const;
    // Returns the time at which it stopped. That is earlier than `end` if a channel has an event,
    // or a NIC has delivered something and one of its processes `polls`.
    Instant run_until(Instant end, const std::function<bool(pid_t)>& polls);

    // Those that have opened a NIC which has delivered something since the last call.
    std::vector<pid_t> take_processes_with_news();
    void ring_doorbells_of(pid_t process);

    // Once the clock has stopped. From then on, a control thread that waits moves time itself.
    void finish();

private:
    class Watch;

    void run_on(dataplane::Stage& owner, const std::function<void(Instant)>& change) override;
    void run_for(Nanos duration) override;
    // A program rings through the clock's page instead.
    void watch(dataplane::Stage& /*stage*/, int /*fd*/) override {}
    void unwatch(dataplane::Stage& /*stage*/, int /*fd*/) override {}

    void add(const nic::Config& config, const Log& log);
    pid_t admit(pid_t process, const nic::Nic& nic);
    Instant next_event_locked() const;

    mutable std::recursive_mutex mutex_;
    sim::HeapPool pool_;
    sim::Executor executor_;
    fabric::Network network_;
    std::optional<lab::Recording> recording_;
    std::vector<std::unique_ptr<Watch>> watches_;  // One for each NIC.
    std::deque<nic::Nic> nics_;
    load::Stage traffic_stage_;
    std::optional<load::GeneratorService> traffic_;

    control::Activity activity_;
    std::vector<Watch*> with_news_;
    std::map<pid_t, std::set<size_t>> opened_;  // The indices of each process's NICs.

    // Control threads that wait for time to pass.
    std::multiset<Instant> sleepers_;
    std::condition_variable_any time_passed_;
    bool finished_ = false;
};

}  // namespace ronic::virtual_clock
