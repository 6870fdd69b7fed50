// Runs the transport engine on the packets, grants and timers that are due.
#pragma once

#include "nic/channels.h"
#include "nic/config.h"
#include "transport/engine.h"

namespace ronic::nic {

class TransportStage final : public dataplane::Stage {
public:
    TransportStage(const Config& config, Log log, dataplane::PacketPool& pool, Channels& channels)
        : pool_(pool),
          channels_(channels),
          engine_(config.transport, std::move(log), pool, channels.outgoing,
                  config.scheduler.credits) {}

    bool poll(Instant now) override;
    Instant next_deadline() const override { return engine_.next_deadline(); }

    // For the control path, on this stage's thread; but any thread may read the counters.
    transport::Engine& engine() { return engine_; }
    const transport::Engine& engine() const { return engine_; }

private:
    bool receive();
    bool serve_grants();
    bool send_wakes();

    dataplane::PacketPool& pool_;
    Channels& channels_;
    transport::Engine engine_;
    std::array<dataplane::Packet, dataplane::kBurst> spent_;
};

}  // namespace ronic::nic
