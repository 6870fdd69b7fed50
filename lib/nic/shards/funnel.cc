#include "nic/shards/funnel.h"

namespace ronic::nic {

Funnel::Funnel(Crossings& crossings, uint32_t shard, dataplane::PacketPool& pool, Counter& discards)
    : device_(crossings.device),
      queue_(device_.queue(shard)),
      pool_(pool),
      discards_(discards),
      leaving_(crossings.leaving, shard) {}

bool Funnel::poll(Instant now) {
    if (unsent_.empty()) {
        unsent_ = std::span(burst_).first(leaving_.take(burst_));
    }
    if (unsent_.empty()) {
        return false;
    }
    const size_t sent = queue_.send(unsent_, now);
    unsent_ = unsent_.subspan(sent);
    if (sent == 0) {
        return on_refused(now);
    }
    stall_.on_sent();
    return true;
}

// Returns whether it has dropped them.
bool Funnel::on_refused(Instant now) {
    if (!stall_.gives_up(device_.link_up(), now)) {
        retry_at_ = now + StallWatch::kRetryAfter;
        return false;
    }
    discards_.add(unsent_.size());
    pool_.release(std::exchange(unsent_, {}));
    return true;
}

}  // namespace ronic::nic
