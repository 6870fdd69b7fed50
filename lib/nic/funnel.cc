#include "nic/funnel.h"

namespace ronic::nic {
namespace {

constexpr Nanos kFullQueueRetry = std::chrono::microseconds(20);

// A queue that takes nothing for this long has lost its peer.
constexpr Nanos kQueueStallLimit = std::chrono::milliseconds(500);

}  // namespace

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
    refused_since_ = kNever;
    return true;
}

// Returns whether it has dropped them.
bool Funnel::on_refused(Instant now) {
    refused_since_ = std::min(refused_since_, now);
    if (device_.link_up() && now - refused_since_ < kQueueStallLimit) {
        retry_at_ = now + kFullQueueRetry;
        return false;
    }
    discards_.add(unsent_.size());
    pool_.release(std::exchange(unsent_, {}));
    return true;
}

}  // namespace ronic::nic
