// Runs the transport engine on the packets, grants and timers that are due.
#pragma once

#include "cache/qpc_cache.h"
#include "nic/channels.h"
#include "nic/config.h"
#include "nic/link_state.h"
#include "nic/pause_gate.h"
#include "nic/qp_faults.h"
#include "transport/engine.h"

namespace ronic::nic {

class TransportStage final : public dataplane::Stage {
public:
    TransportStage(const Config& config, Log log, dataplane::PacketPool& pool, Channels& channels,
                   LinkState& link, const PauseGate& gate, cache::QpcCache& tags)
        : Stage(Habit::kThorough),
          pool_(pool),
          channels_(channels),
          link_(link),
          gate_(gate),
          tags_(channels.passes_cache_by() ? &tags : nullptr),
          engine_(config.transport, std::move(log), pool, channels.outgoing,
                  config.scheduler.credits),
          qp_faults_(engine_) {
        engine_.core().link_rate = config.link_rate;
    }

    bool poll(Instant now) override;
    Instant next_deadline() const override {
        return std::min(engine_.next_deadline(), link_.next_deadline());
    }

    // For the control path, on this stage's thread; but any thread may read the counters.
    transport::Engine& engine() { return engine_; }
    const transport::Engine& engine() const { return engine_; }
    QpFaults& qp_faults() { return qp_faults_; }
    const QpFaults& qp_faults() const { return qp_faults_; }
    LinkState& link() { return link_; }

private:
    bool receive();
    bool serve_grants();
    bool send_wakes();
    void count_access(uint32_t qp_number);
    bool has_more(Instant now);

    dataplane::PacketPool& pool_;
    Channels& channels_;
    LinkState& link_;
    const PauseGate& gate_;
    cache::QpcCache* tags_;  // Null unless the cache is passed by, and its hits are counted here.
    transport::Engine engine_;
    QpFaults qp_faults_;
    std::array<dataplane::Packet, dataplane::kBurst> spent_;
};

}  // namespace ronic::nic
