// The cache of QP contexts on its own, with misses that all overlap. It is what an ideal NIC keeps
// of the model, so that its counters still tell whether the QPs would fit.
#pragma once

#include "cache/tags.h"

namespace ronic::cache {

class QpcCache {
public:
    explicit QpcCache(const Config& config, uint64_t seed = 1)
        : miss_latency_(config.miss_latency), tags_(config.contexts(), seed) {}

    // When the QP's context is on chip.
    Instant access(uint32_t qp_number, Instant now) {
        if (qp_number != latest_qp_) {
            return look_up(qp_number, now);
        }
        counters_.hits.add();
        return latest_present_at_;
    }

    const QpcCounters& counters() const { return counters_; }

private:
    Instant look_up(uint32_t qp_number, Instant now);

    uint32_t latest_qp_ = ~0U;
    Instant latest_present_at_{};
    Nanos miss_latency_;
    Tags tags_;
    QpcCounters counters_;
};

}  // namespace ronic::cache
