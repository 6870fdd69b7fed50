#include "cache/qpc_cache.h"

#include <algorithm>
#include <span>

namespace ronic::cache {

QpcCache::QpcCache(const Config& config)
    : config_(config),
      sets_(config.entries / config.ways),
      entries_(config.entries),
      latest_(entries_.data()) {}

Instant QpcCache::look_up(uint32_t qp_number, Instant now) {
    const size_t first = size_t{qp_number % sets_} * config_.ways;
    const std::span<Entry> set = std::span(entries_).subspan(first, config_.ways);
    auto entry = std::ranges::find(set, qp_number, &Entry::qp_number);
    if (entry != set.end()) {
        counters_.hits.add();
    } else {
        counters_.misses.add();
        entry = std::ranges::min_element(set, {}, &Entry::last_use);
        entry->qp_number = qp_number;
        entry->present_at = now + config_.miss_latency;
    }
    entry->last_use = ++uses_;
    latest_ = &*entry;
    return entry->present_at;
}

}  // namespace ronic::cache
