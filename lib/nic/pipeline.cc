#include "nic/pipeline.h"

namespace ronic::nic {
namespace {

Log named_log(const std::string& name, const Log& log) {
    return [name, log](std::string_view line) {
        if (log) {
            log(name + ": " + std::string(line));
        }
    };
}

}  // namespace

Pipeline::Pipeline(const Config& config, const std::vector<wire::IpAddress>& addresses,
                   const Surroundings& surroundings)
    : executor_(surroundings.executor),
      pool_(surroundings.pool),
      channels_(config.scheduler.credits, !config.cache.ideal()),
      gate_(config, pool_),
      doorbell_(channels_),
      scheduler_(config, channels_, gate_),
      rx_(config, addresses, surroundings.port, pool_, channels_, link_state_),
      agents_(config.udp_port, pool_, channels_),
      cache_(config, pool_, channels_),
      transport_(config, named_log(config.name, surroundings.log), pool_, channels_, link_state_,
                 gate_),
      tx_(config, surroundings.port, pool_, channels_, link_state_, gate_),
      link_control_(config, {rx_, transport_, tx_}, executor_,
                    named_log(config.name, surroundings.log)) {
    channels_.doorbells.connect(doorbell_, scheduler_);
    channels_.grants.connect(transport_);
    channels_.wakes.connect(transport_, scheduler_);
    channels_.progress.connect(transport_, scheduler_);
    channels_.credits.connect(scheduler_);
    channels_.loopback.connect(tx_, rx_);
    channels_.to_agents.connect(rx_, agents_);
    channels_.from_agents.connect(agents_, tx_);
    channels_.pauses.connect(rx_, tx_);
    if (channels_.through_cache) {
        connect_cache_stage();
    } else {
        connect_past_cache_stage();
    }
    gate_.connect(scheduler_, transport_);
}

void Pipeline::connect_cache_stage() {
    channels_.postings.connect(scheduler_, cache_);
    channels_.reports.connect(cache_);
    channels_.cached_reports.connect(scheduler_);
    channels_.footprints.connect(cache_);
    channels_.outgoing.connect(transport_, cache_);
    channels_.cached_outgoing.connect(cache_, tx_);
    channels_.incoming.connect(rx_, cache_);
    channels_.cached_incoming.connect(cache_, transport_);
}

void Pipeline::connect_past_cache_stage() {
    channels_.reports.connect(scheduler_);
    channels_.outgoing.connect(transport_, tx_);
    channels_.incoming.connect(rx_, transport_);
}

// Gives back the packets that were on their way.
Pipeline::~Pipeline() {
    for (dataplane::Stage* stage : stages()) {
        stage->set_waker(nullptr);
    }
    const auto release = [&](const dataplane::Packet& packet) { pool_.release({&packet, 1}); };
    const auto release_held = [&](const auto& item) { release(item.packet); };
    channels_.outgoing.drain(channels_.outgoing.capacity(), release_held);
    channels_.cached_outgoing.drain(channels_.outgoing.capacity(), release_held);
    channels_.loopback.drain(Channels::kDepth, release);
    channels_.to_agents.drain(Channels::kAgentDepth, release);
    channels_.from_agents.drain(Channels::kAgentDepth, release);
    channels_.incoming.drain(Channels::kDepth, release_held);
    channels_.cached_incoming.drain(Channels::kDepth, release_held);
}

std::array<dataplane::Stage*, kStageCount> Pipeline::stages() {
    return {&doorbell_, &scheduler_, &rx_, &agents_, &cache_, &transport_, &tx_};
}

void Pipeline::add_counters_to(CounterValues& values) const {
    rx_.add_counters_to(values);
    agents_.counters().add_to(values);
    cache_.counters().add_to(values);
    transport_.add_counters_to(values);
    tx_.add_counters_to(values);
    link_state_.counters().add_to(values);
}

PerStage<size_t> Pipeline::waiting() const {
    const auto sum = [](const auto&... channel) { return (channel.depth() + ...); };
    return {0,
            sum(channels_.doorbells, channels_.to_scheduler, channels_.wakes, channels_.progress,
                channels_.credits),
            sum(channels_.loopback),
            sum(channels_.to_agents),
            channels_.through_cache ? sum(channels_.outgoing, channels_.incoming) : 0,
            sum(channels_.grants, channels_.to_transport),
            sum(channels_.to_tx, channels_.from_agents)};
}

void Pipeline::time_stages(PerStage<dataplane::StageLoad>* loads) {
    for (size_t index = 0; index < kStageCount; ++index) {
        dataplane::Stage& stage = *stages()[index];
        dataplane::StageLoad* load = loads != nullptr ? &(*loads)[index] : nullptr;
        executor_.run_on(stage, [&](Instant /*now*/) { stage.set_load(load); });
    }
}

void Pipeline::at_doorbell(const std::function<void(DoorbellStage&)>& change) {
    executor_.run_on(doorbell_, [&](Instant /*now*/) { change(doorbell_); });
}

void Pipeline::at_scheduler(const std::function<void(SchedulerStage&)>& change) {
    executor_.run_on(scheduler_, [&](Instant /*now*/) { change(scheduler_); });
}

void Pipeline::at_cache(const std::function<void(CacheStage&)>& change) {
    if (channels_.through_cache) {
        executor_.run_on(cache_, [&](Instant /*now*/) { change(cache_); });
    }
}

void Pipeline::at_transport(const std::function<void(transport::Engine&)>& change) {
    executor_.run_on(transport_, [&](Instant now) {
        transport_.engine().set_time(now);
        change(transport_.engine());
    });
}

void Pipeline::at_agents(const std::function<void(Instant now)>& change) {
    executor_.run_on(agents_, [&](Instant now) {
        change(now);
        agents_.review_deadlines();
    });
}

}  // namespace ronic::nic
