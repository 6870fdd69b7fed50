#include "cache/qpc_cache.h"

namespace ronic::cache {

void QpcCache::look_up(uint32_t qp_number) {
    latest_qp_ = qp_number;
    if (tags_.find(qp_number) != nullptr) {
        counters_.hits.add();
    } else {
        counters_.misses.add();
        tags_.fill(qp_number, {});
    }
}

}  // namespace ronic::cache
