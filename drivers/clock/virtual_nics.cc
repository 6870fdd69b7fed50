#include "drivers/clock/virtual_nics.h"

#include "drivers/clock/proc_files.h"
#include "nic/pipeline.h"

namespace ronic::virtual_clock {
namespace {

// The shell, signals and the outside are attended to after this much of a busy network's time.
constexpr Nanos kLongestSlice = std::chrono::microseconds(100);

// This process is a subreaper, so the command's processes stay its descendants.
bool is_on_the_clock(pid_t process) {
    for (pid_t reached = process; reached > 1; reached = status_of(reached).parent) {
        if (reached == getpid()) {
            return true;
        }
    }
    return false;
}

}  // namespace

class VirtualNics::Watch final : public transport::Onlooker {
public:
    Watch(VirtualNics& owner, size_t index) : owner_(owner), index_(index) {}

    void on_delivered() override {
        if (!std::exchange(has_news, true)) {
            owner_.with_news_.push_back(this);
        }
    }

    void on_posted(uint32_t qp_number, uint32_t producer, Instant now) override {
        if (owner_.recording_) {
            owner_.recording_->requests().on_posted(index_, qp_number, producer, now);
        }
    }

    void on_retired(const transport::QueuePair& qp, const Request& request, Instant now) override {
        if (owner_.recording_) {
            owner_.recording_->requests().on_retired(index_, qp, request, now);
        }
    }

    bool has_news = false;
    std::set<pid_t> processes;

private:
    VirtualNics& owner_;
    size_t index_;
};

VirtualNics::VirtualNics(const daemon::Settings& settings,
                         const std::optional<lab::Recording::Options>& results, const Log& log)
    : network_(*settings.fabric, pool_), activity_(std::bind_front(&VirtualNics::admit, this)) {
    executor_.add(traffic_stage_);
    for (dataplane::Stage* stage : network_.stages()) {
        executor_.add(*stage);
    }
    for (const nic::NicSettings& one : settings.nics) {
        add(one.nic, log);
    }
    if (results) {
        recording_.emplace(*results, settings, network_, all());
    }
    traffic_.emplace(traffic_stage_, static_cast<dataplane::Executor&>(*this), all());
}

// The generator needs the executor to give up its QPs.
VirtualNics::~VirtualNics() {
    finished_ = true;
    traffic_.reset();
}

void VirtualNics::add(const nic::Config& config, const Log& log) {
    const size_t index = nics_.size();
    const nic::Nic& nic =
        nics_.emplace_back(config, nic::Surroundings{network_.port_of(index), pool_, *this, log});
    for (dataplane::Stage* stage : nic.stages()) {
        executor_.add(*stage);
    }
    Watch* watch = watches_.emplace_back(std::make_unique<Watch>(*this, index)).get();
    nic.pipeline().at_doorbell([&](nic::DoorbellStage& stage) { stage.set_onlooker(watch); });
    nic.pipeline().at_transport([&](transport::Engine& engine) { engine.core().onlooker = watch; });
}

std::vector<nic::Nic*> VirtualNics::all() {
    std::vector<nic::Nic*> pointers;
    pointers.reserve(nics_.size());
    for (nic::Nic& nic : nics_) {
        pointers.push_back(&nic);
    }
    return pointers;
}

pid_t VirtualNics::admit(pid_t process, const nic::Nic& nic) {
    require(is_on_the_clock(process), EPERM,
            "the daemon keeps virtual time, so only its own command can open a device");
    const std::scoped_lock lock(mutex_);
    for (size_t index = 0; index < nics_.size(); ++index) {
        if (&nics_[index] == &nic) {
            watches_[index]->processes.insert(process);
            opened_[process].insert(index);
        }
    }
    return status_of(process).own_id;
}

void VirtualNics::at_network(const std::function<void(fabric::Network&)>& change) {
    run_on(network_.rerouter(), [&](Instant /*now*/) { change(network_); });
}

void VirtualNics::run_on(dataplane::Stage& owner, const std::function<void(Instant)>& change) {
    const std::scoped_lock lock(mutex_);
    executor_.run_on(owner, change);
}

void VirtualNics::run_for(Nanos duration) {
    std::unique_lock lock(mutex_);
    if (finished_) {
        executor_.run_for(duration);
        return;
    }
    const Instant due = executor_.now() + std::max(duration, Nanos(1));
    sleepers_.insert(due);
    activity_.end();
    time_passed_.wait(lock, [&] { return finished_ || executor_.now() >= due; });
}

Instant VirtualNics::next_event_locked() const {
    return std::min(executor_.next_event(), sleepers_.empty() ? kNever : *sleepers_.begin());
}

Instant VirtualNics::next_event() const {
    const std::scoped_lock lock(mutex_);
    return next_event_locked();
}

Instant VirtualNics::run_until(Instant end, const std::function<bool(pid_t)>& polls) {
    const std::scoped_lock lock(mutex_);
    end = std::min(end, sleepers_.empty() ? kNever : *sleepers_.begin());
    const Instant slice_end = std::min(end, executor_.next_event() + kLongestSlice);
    const uint64_t events_before = activity_.events();
    size_t unnoticed = 0;  // Of the NICs with news.
    const auto is_noticed = [&] {
        while (unnoticed < with_news_.size() &&
               std::ranges::none_of(with_news_[unnoticed]->processes, std::cref(polls))) {
            ++unnoticed;
        }
        return unnoticed < with_news_.size() || activity_.events() != events_before;
    };
    while (!is_noticed() && executor_.next_event() <= slice_end) {
        const Instant next = executor_.next_event();
        if (recording_) {
            recording_->sample_before(next);
        }
        executor_.run_to(next);
    }
    if (!is_noticed()) {
        executor_.skip_to(slice_end);
    }
    while (!sleepers_.empty() && *sleepers_.begin() <= executor_.now()) {
        sleepers_.erase(sleepers_.begin());
        activity_.begin();
        time_passed_.notify_all();
    }
    return executor_.now();
}

std::vector<pid_t> VirtualNics::take_processes_with_news() {
    const std::scoped_lock lock(mutex_);
    std::vector<pid_t> processes;
    for (Watch* watch : with_news_) {
        watch->has_news = false;
        processes.insert(processes.end(), watch->processes.begin(), watch->processes.end());
    }
    with_news_.clear();
    return processes;
}

void VirtualNics::ring_doorbells_of(pid_t process) {
    const std::scoped_lock lock(mutex_);
    for (const size_t index : opened_[process]) {
        nics_[index].stage(nic::StageRole::kDoorbell).wake();
    }
}

void VirtualNics::finish() {
    const std::scoped_lock lock(mutex_);
    finished_ = true;
    for (; !sleepers_.empty(); sleepers_.erase(sleepers_.begin())) {
        activity_.begin();
    }
    time_passed_.notify_all();
    if (recording_) {
        recording_->finish(executor_.now());
    }
}

}  // namespace ronic::virtual_clock
