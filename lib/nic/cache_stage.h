// Holds each packet, coming or going, for as long as the cache model says. An ideal NIC passes the
// stage by.
#pragma once

#include <optional>

#include "base/slot_table.h"
#include "cache/model.h"
#include "dataplane/delay_line.h"
#include "nic/channels.h"
#include "nic/config.h"

namespace ronic::nic {

class CacheStage final : public dataplane::Stage {
public:
    CacheStage(const Config& config, dataplane::PacketPool& pool, Channels& channels);
    ~CacheStage() override;

    bool poll(Instant now) override { return model_ && run_model(now); }
    Instant next_deadline() const override { return deadline_; }

    const cache::ModelCounters& counters() const { return counters_; }

    // For the control path, on this stage's thread.
    void set_sharing(uint32_t qp_number, std::optional<cache::Sharing> sharing) {
        track(qp_number).sharing = sharing;
    }

private:
    bool run_model(Instant now);
    size_t hear_postings(Instant now);
    size_t take_departures(Instant now);
    size_t take_reports(Instant now);
    size_t take_arrivals(Instant now);
    cache::QpTrack& track(uint32_t qp_number);

    dataplane::PacketPool& pool_;
    Channels& channels_;
    size_t most_arrivals_;
    Instant deadline_ = kNever;
    cache::ModelCounters counters_;
    std::optional<cache::Model> model_;
    SlotTable<cache::QpTrack> tracks_;

    // Packets that hold a credit, and whose turn's report has not been taken yet.
    uint32_t unreported_ = 0;
    dataplane::DelayLine<sched::Report> reports_;
    dataplane::DelayLine<transport::Outgoing> departures_;
    // These stay in order, as in a NIC's receive buffer.
    Instant last_arrival_{};
    dataplane::DelayLine<Incoming> arrivals_;
};

}  // namespace ronic::nic
