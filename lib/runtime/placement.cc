#include "runtime/placement.h"

#include <fmt/format.h>
#include <rte_launch.h>
#include <rte_lcore.h>
#include <sys/prctl.h>

#include <stdexcept>
#include <thread>

#include "base/check.h"

namespace ronic::runtime {

Placement::Worker::Worker(const IdleConfig& idle, unsigned id, std::string_view role)
    : loop(idle), lcore_id(id), thread_name(fmt::format("ronic-{}", role)) {}

Placement::Placement(const Config& config, std::span<const std::string_view> roles) {
    const size_t needed = lcores_needed(config, roles.size());
    if (rte_lcore_count() <= needed) {
        throw std::runtime_error(fmt::format(
            "this placement needs {} lcores, of which the main one only serves the socket, and "
            "EAL's arguments give {}; lcores can share a CPU, as in --lcores '(0-{})@0'",
            needed + 1, rte_lcore_count(), needed));
    }
    unsigned id = 0;
    RTE_LCORE_FOREACH_WORKER(id) {
        if (workers_.size() < needed) {
            workers_.emplace_back(config.idle, id, needed == 1 ? "lcore" : roles[workers_.size()]);
        }
    }
}

size_t Placement::lcores_needed(const Config& config, size_t roles) {
    return config.placement == Layout::kPerStage ? roles : 1;
}

void Placement::add(dataplane::Stage& stage, size_t role) {
    const bool alone = workers_.size() == 1;
    Worker& worker = workers_.at(alone ? 0 : role);
    worker.loop.add(stage);
    if (!alone) {
        stage.set_waker(&worker.loop);
    }
    owners_[&stage] = &worker;
}

void Placement::start() {
    for (Worker& worker : workers_) {
        const int result = rte_eal_remote_launch(work, &worker, worker.lcore_id);
        require(result == 0, -result, "launching an lcore");
        worker.running = true;
    }
}

void Placement::stop() {
    for (Worker& worker : workers_) {
        worker.loop.stop();
    }
    for (Worker& worker : workers_) {
        if (std::exchange(worker.running, false)) {
            rte_eal_wait_lcore(worker.lcore_id);
        }
    }
}

void Placement::run_on(dataplane::Stage& owner, const std::function<void(Instant now)>& change) {
    Worker& worker = worker_of(owner);
    invariant(worker.running, "a change for an lcore that is not running");
    worker.loop.call(change);
}

void Placement::run_for(Nanos duration) {
    std::this_thread::sleep_for(duration);
}

void Placement::watch(dataplane::Stage& stage, int fd) {
    worker_of(stage).loop.watch(fd);
}

void Placement::unwatch(dataplane::Stage& stage, int fd) {
    worker_of(stage).loop.unwatch(fd);
}

int Placement::work(void* worker) noexcept {
    Worker& self = *static_cast<Worker*>(worker);
    prctl(PR_SET_NAME, self.thread_name.c_str());
    self.loop.run();
    return 0;
}

Placement::Worker& Placement::worker_of(const dataplane::Stage& stage) const {
    const auto found = owners_.find(&stage);
    invariant(found != owners_.end(), "a stage that was never placed");
    return *found->second;
}

}  // namespace ronic::runtime
