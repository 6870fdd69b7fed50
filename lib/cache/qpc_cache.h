// The tags of a NIC's on-chip cache of QP contexts: set-associative, least recently used out.
// It holds no context, and only says when work may go on.
#pragma once

#include <vector>

#include "base/counters.h"
#include "cache/config.h"

namespace ronic::cache {

struct QpcCounters : CounterGroup {
    Counter hits{*this, "qpc_cache_hits"};
    Counter misses{*this, "qpc_cache_misses"};
};

class QpcCache {
public:
    explicit QpcCache(const Config& config);

    // When the QP's context is on chip. An access to one that is being fetched is a hit that
    // waits for the same fetch.
    Instant access(uint32_t qp_number, Instant now) {
        if (latest_->qp_number != qp_number) {
            return look_up(qp_number, now);
        }
        counters_.hits.add();
        return latest_->present_at;
    }

    const QpcCounters& counters() const { return counters_; }

private:
    struct Entry {
        uint32_t qp_number = ~0U;
        uint64_t last_use = 0;
        Instant present_at{};
    };

    Instant look_up(uint32_t qp_number, Instant now);

    Config config_;
    uint32_t sets_;
    std::vector<Entry> entries_;
    Entry* latest_;
    uint64_t uses_ = 0;
    QpcCounters counters_;
};

}  // namespace ronic::cache
