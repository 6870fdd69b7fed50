// Runs the transport engine on the packets, grants and timers that are due.
#pragma once

#include "nic/channels.h"
#include "nic/config.h"
#include "nic/link_state.h"
#include "nic/qp_faults.h"
#include "transport/engine.h"

namespace ronic::nic {

class TransportStage final : public dataplane::Stage {
public:
    TransportStage(const Config& config, Log log, dataplane::PacketPool& pool, Channels& channels,
                   LinkState& link)
        : pool_(pool),
          channels_(channels),
          link_(link),
          engine_(config.transport, std::move(log), pool, channels.outgoing,
                  config.scheduler.credits) {}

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

    dataplane::PacketPool& pool_;
    Channels& channels_;
    LinkState& link_;
    transport::Engine engine_;
    QpFaults qp_faults_;
    std::array<dataplane::Packet, dataplane::kBurst> spent_;
};

}  // namespace ronic::nic
