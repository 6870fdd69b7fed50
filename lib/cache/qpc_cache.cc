#include "cache/qpc_cache.h"

namespace ronic::cache {

Instant QpcCache::look_up(uint32_t qp_number, Instant now) {
    latest_qp_ = qp_number;
    if (const Tags::Entry* entry = tags_.find(qp_number)) {
        counters_.hits.add();
        latest_present_at_ = entry->present_at;
    } else {
        counters_.misses.add();
        latest_present_at_ = now + miss_latency_;
        tags_.fill(qp_number, latest_present_at_);
    }
    return latest_present_at_;
}

}  // namespace ronic::cache
