// Runs a NIC's agents beside its pipeline: rx gives it the frames that no QP of a program takes,
// and tx sends its frames ahead of data.
#pragma once

#include <vector>

#include "base/counters.h"
#include "dataplane/agent.h"
#include "nic/channels.h"

namespace ronic::nic {

struct AgentCounters : CounterGroup {
    Counter unclaimed{*this, "drop_unclaimed"};
    Counter unsent{*this, "drop_agent_tx_full"};
};

class AgentStage final : public dataplane::Stage, public dataplane::FrameSender {
public:
    AgentStage(uint16_t udp_port, dataplane::PacketPool& pool, Channels& channels)
        : Stage(Habit::kThorough), udp_port_(udp_port), pool_(pool), channels_(channels) {}

    bool poll(Instant now) override;
    Instant next_deadline() const override { return deadline_; }
    void send(std::span<const std::byte> frame) override;

    // On this stage's thread, or before it runs.
    void add(dataplane::Agent& agent) { agents_.push_back(&agent); }
    void remove(dataplane::Agent& agent) { std::erase(agents_, &agent); }

    // An agent's deadline may have moved.
    void review_deadlines();

    const AgentCounters& counters() const { return counters_; }

private:
    void offer(const dataplane::Packet& packet, Instant now);

    uint16_t udp_port_;
    dataplane::PacketPool& pool_;
    Channels& channels_;
    std::vector<dataplane::Agent*> agents_;
    Instant deadline_ = kNever;
    AgentCounters counters_;
};

}  // namespace ronic::nic
