// One NIC's stages, wired together, and the control path's way to each.
#pragma once

#include "nic/agent_stage.h"
#include "nic/cache_stage.h"
#include "nic/doorbell_stage.h"
#include "nic/link_control.h"
#include "nic/nic.h"
#include "nic/rx_stage.h"
#include "nic/scheduler_stage.h"
#include "nic/transport_stage.h"
#include "nic/tx_stage.h"

namespace ronic::nic {

class Pipeline {
public:
    Pipeline(const Config& config, const std::vector<wire::IpAddress>& addresses,
             const Surroundings& surroundings);
    ~Pipeline();

    // In the order of StageRole.
    std::array<dataplane::Stage*, kStageCount> stages();
    void add_counters_to(CounterValues& values) const;

    // How many items are in each stage's input channels. Any thread may ask.
    PerStage<size_t> waiting() const;
    // Has the executor add to `loads` until this is called again, which may be with null.
    void time_stages(PerStage<dataplane::StageLoad>* loads);

    // Each runs `change` on the stage's own thread, and waits for it.
    void at_doorbell(const std::function<void(DoorbellStage&)>& change);
    void at_scheduler(const std::function<void(SchedulerStage&)>& change);
    void at_cache(const std::function<void(CacheStage&)>& change);  // Unless it is passed by.
    void at_transport(const std::function<void(transport::Engine&)>& change);
    void at_agents(const std::function<void(Instant now)>& change);

    // To be used on the agents' thread, or before it runs.
    AgentStage& agents() { return agents_; }

    LinkControl& link() { return link_control_; }
    bool link_down() const { return link_state_.down(); }

    // A descriptor by which a program wakes the doorbell stage.
    void watch(int fd) { executor_.watch(doorbell_, fd); }
    void unwatch(int fd) { executor_.unwatch(doorbell_, fd); }

private:
    void connect_cache_stage();
    void connect_past_cache_stage();

    dataplane::Executor& executor_;
    dataplane::PacketPool& pool_;
    Channels channels_;
    LinkState link_state_;
    PauseGate gate_;
    DoorbellStage doorbell_;
    SchedulerStage scheduler_;
    RxStage rx_;
    AgentStage agents_;
    CacheStage cache_;
    TransportStage transport_;
    TxStage tx_;
    LinkControl link_control_;
};

}  // namespace ronic::nic
