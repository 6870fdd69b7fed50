#include "nic/qp.h"

#include <cerrno>

#include "nic/paths.h"
#include "nic/pipeline.h"
#include "transport/qp_states.h"

namespace ronic::nic {
namespace {

// Resets count up from here, so a message for an earlier QP in the slot matches none of this one's
// generations.
constexpr unsigned kResetBits = 16;

// The highest QP number means multicast.
sched::QpRef first_ref(const Inventory::Lease& lease) {
    constexpr uint32_t kNumbersPerSlot = wire::kMask24 >> hostif::kQpSlotBits;
    const uint32_t number =
        ((lease.epoch() % kNumbersPerSlot) << hostif::kQpSlotBits) | lease.slot();
    return {number, lease.epoch() << kResetBits};
}

}  // namespace

Qp::Qp(Nic& nic, const hostif::DoorbellPage& page, Dependencies dependencies,
       const transport::QpParts& parts)
    : nic_(nic),
      page_(page),
      dependencies_(std::move(dependencies)),
      lease_(nic.inventory(), Resource::kQp),
      ref_(first_ref(lease_)),
      send_ring_(parts.send_ring),
      context_(std::make_unique<transport::QueuePair>(ref_, parts)) {
    context_->send_queue.discard();
    context_->receive_queue.discard();
    const uint32_t producer = context_->send_queue.producer();
    nic_.pipeline().at_transport([&](transport::Engine& engine) { engine.add(*context_); });
    start_generation(producer);
}

Qp::~Qp() {
    if (context_) {
        stop();
    }
}

// Downstream stages hear first, so that none gets a message for a generation it does not know.
void Qp::start_generation(uint32_t producer) {
    Pipeline& pipeline = nic_.pipeline();
    pipeline.at_scheduler([&](SchedulerStage& stage) { stage.add_flow(ref_, producer); });
    pipeline.at_doorbell(
        [&](DoorbellStage& stage) { stage.add_queue(ref_, page_, send_ring_, producer); });
}

uint32_t Qp::stop() {
    Pipeline& pipeline = nic_.pipeline();
    uint32_t events_read = 0;
    pipeline.at_doorbell([&](DoorbellStage& stage) { stage.remove_queue(ref_.number); });
    pipeline.at_scheduler([&](SchedulerStage& stage) { stage.remove_flow(ref_); });
    pipeline.at_transport([&](transport::Engine& engine) {
        engine.remove(*context_);
        events_read = context_->events.retire();
    });
    context_.reset();
    return events_read;
}

void Qp::modify(const hostif::ModifyQp& change) {
    const hostif::QpAttributes& wanted = change.attributes;
    require((change.mask & IBV_QP_PATH_MTU) == 0 || wanted.mtu <= nic_.config().mtu, EINVAL,
            "the path MTU is above the port's active MTU");
    const bool new_path = (change.mask & IBV_QP_AV) != 0;
    const wire::Path path = new_path ? make_path(nic_, wanted.address) : wire::Path{};

    const sched::QpRef before = ref_;
    uint32_t producer = 0;
    uint32_t mtu = 0;
    nic_.pipeline().at_transport([&](transport::Engine& engine) {
        transport::modify_qp(engine.core(), *context_, change, path);
        ref_ = context_->ref;
        producer = context_->send_queue.producer();
        mtu = context_->mtu();
    });
    if (ref_ != before) {
        start_generation(producer);
    }
    if (new_path) {
        nic_.pipeline().at_scheduler([&](SchedulerStage& stage) {
            stage.set_path(ref_, priority_of(nic_.config(), wanted.address), mtu);
        });
    }
}

hostif::QpAttributes Qp::query() const {
    hostif::QpAttributes attributes;
    nic_.pipeline().at_transport(
        [&](transport::Engine& /*engine*/) { attributes = transport::query_qp(*context_); });
    return attributes;
}

transport::QpCounters Qp::counters() const {
    transport::QpCounters counters;
    nic_.pipeline().at_transport(
        [&](transport::Engine& /*engine*/) { counters = context_->counters; });
    return counters;
}

}  // namespace ronic::nic
