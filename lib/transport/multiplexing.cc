#include "transport/multiplexing.h"

#include "base/random.h"
#include "transport/extensions.h"
#include "transport/queue_pair.h"

namespace ronic::transport {
namespace {

// Both ends of a connection come to the same one, so that a receiver's controller hears one
// sender's.
uint32_t context_index(const QueuePair& qp, uint32_t contexts) {
    const auto [low, high] = std::minmax(qp.ref.number, qp.attributes.destination_qp);
    return Random((uint64_t{high} << 32) | low).below(contexts);
}

}  // namespace

PhysicalContext& PhysicalContexts::join(const Key& key) {
    PhysicalContext& context = contexts_[key];
    if (context.qps++ == 0) {
        context.number = numbers_.take();
    }
    return context;
}

void PhysicalContexts::leave(const Key& key) {
    const auto found = contexts_.find(key);
    if (--found->second.qps == 0) {
        numbers_.give_back(found->second.number);
        contexts_.erase(found);
    }
}

void PhysicalContexts::drop_controllers() {
    for (auto& [key, context] : contexts_) {
        context.controller.reset();
    }
}

Membership::Membership(PhysicalContexts& contexts, const MultiplexingConfig& config,
                       const QueuePair& qp, wire::Path& path, uint8_t priority)
    : contexts_(contexts),
      key_{path.source,    path.destination, path.traffic_class,
           path.hop_limit, priority,         context_index(qp, config.contexts)},
      context_(contexts.join(key_)) {
    // The source port follows from the label.
    path.flow_label = key_.index + 1;
}

// A packet that is sent again is on record already.
cc::Sequence Membership::on_sent(wire::Psn psn) {
    if (unanswered_.empty() || unanswered_.back().psn < psn) {
        unanswered_.push({psn, context_.next});
    }
    return context_.next++;
}

cc::Ack Membership::on_ack(wire::Psn unacked, cc::Note note) {
    while (!unanswered_.empty() && unanswered_.front().psn < unacked) {
        context_.acknowledged = std::max(context_.acknowledged, unanswered_.pop().sequence + 1);
    }
    return {context_.acknowledged, context_.next, note};
}

}  // namespace ronic::transport
