#include "nic/context.h"

#include "nic/pipeline.h"

namespace ronic::nic {

using namespace hostif;

Context::Context(Nic& nic, memory::AddressSpace& space, transport::EventQueue& async_events,
                 uint64_t doorbell_offset)
    : nic_(nic),
      space_(space),
      async_events_(async_events),
      lease_(nic.inventory(), Resource::kContext),
      doorbell_(space.map(doorbell_offset, round_up<uint64_t>(sizeof(DoorbellPage), kPageSize))) {
    nic_.pipeline().at_doorbell([&](DoorbellStage& stage) { stage.add_page(page()); });
}

Context::~Context() {
    nic_.pipeline().at_doorbell([&](DoorbellStage& stage) { stage.remove_page(page()); });
}

DoorbellPage& Context::page() const {
    return *reinterpret_cast<DoorbellPage*>(doorbell_.get());
}

QueryDevice::Reply Context::execute(const QueryDevice& /*request*/) const {
    const Config& config = nic_.config();
    return {
        .guid = config.mac.eui64(),
        .vendor_id = config.vendor_id,
        .part_id = config.part_id,
        .mtu = config.mtu,
        .megabits_per_s = static_cast<uint32_t>(config.link_rate.bits_per_second / std::mega::num),
        .link_up = static_cast<uint8_t>(nic_.link_up())};
}

Created Context::execute(const MapArena& request) {
    const Arena arena{space_.map(request.offset, request.size), request.size};
    return {arenas_.add(std::make_shared<Arena>(arena))};
}

std::byte* Context::ring_at(const RingPlace& place, size_t size) const {
    const Arena& arena = *arenas_.at(place.arena);
    require(place.offset % kCacheLine == 0 && place.offset <= arena.size &&
                size <= arena.size - place.offset,
            EINVAL, "a ring does not lie in its arena");
    return arena.memory.get() + place.offset;
}

WorkRing Context::work_ring(const RingPlace& place, const WorkRingShape& shape) const {
    return {ring_at(place, shape.bytes()), shape};
}

Created Context::execute(const AllocPd& /*request*/) {
    return {pds_.add(std::make_shared<Pd>(nic_))};
}

Done Context::execute(const FreePd& request) {
    pds_.take(request.handle);
    return {};
}

RegisterMr::Reply Context::execute(const RegisterMr& request) {
    const auto mr = std::make_shared<Mr>(nic_, space_, pds_.at(request.pd), request);
    return {mrs_.add(mr), mr->key()};
}

Done Context::execute(const DeregisterMr& request) {
    mrs_.take(request.handle);
    return {};
}

Created Context::add_channel(std::shared_ptr<transport::EventQueue> channel) {
    require(channels_.size() < kMaxChannels, EMFILE, "the context has too many channels");
    return {channels_.add(std::move(channel))};
}

Done Context::execute(const DestroyChannel& request) {
    channels_.drop(request.handle);
    return {};
}

Created Context::execute(const CreateCq& request) {
    require(std::has_single_bit(request.depth) && request.depth <= kMaxCqDepth, EINVAL,
            "the CQ's depth is not offered");
    const CqRing ring(ring_at(request.ring, CqRing::bytes(request.depth)), request.depth);
    auto channel = request.channel == 0 ? nullptr : channels_.at(request.channel);
    return {cqs_.add(
        std::make_shared<Cq>(nic_, ring, std::move(channel), async_events_, request.cookie))};
}

EventsRead Context::execute(const DestroyCq& request) {
    const std::shared_ptr<Cq> cq = cqs_.take(request.handle);
    EventsRead read;
    nic_.pipeline().at_transport(
        [&](transport::Engine& /*engine*/) { read = cq->queue().retire_events(); });
    return read;
}

CreateQp::Reply Context::execute(const CreateQp& request) {
    const QpCapacity& capacity = request.capacity;
    require(request.type == IBV_QPT_RC, EOPNOTSUPP, "the QP type is not offered");
    require(capacity.within_limits(), EINVAL, "the QP is larger than the device's limits");
    const auto sends =
        WorkRingShape::for_sends(capacity.send_depth, capacity.send_sges, capacity.inline_bytes);
    const auto receives =
        WorkRingShape::for_receives(capacity.receive_depth, capacity.receive_sges);
    Qp::Dependencies needs{pds_.at(request.pd), cqs_.at(request.send_cq),
                           cqs_.at(request.receive_cq)};
    const transport::QpParts parts{.domain = needs.pd->domain(),
                                   .signal_all = request.signal_all != 0,
                                   .send_ring = work_ring(request.send_ring, sends),
                                   .receive_ring = work_ring(request.receive_ring, receives),
                                   .send_cq = &needs.send_cq->queue(),
                                   .receive_cq = &needs.receive_cq->queue(),
                                   .events = {&async_events_, request.cookie}};
    const auto created = std::make_shared<Qp>(nic_, page(), std::move(needs), parts);
    return {qps_.add(created), created->number()};
}

Done Context::execute(const ModifyQp& request) {
    qps_.at(request.handle)->modify(request);
    return {};
}

QpAttributes Context::execute(const QueryQp& request) const {
    return qp(request.handle).query();
}

EventsRead Context::execute(const DestroyQp& request) {
    return {.async_events = qps_.take(request.handle)->stop()};
}

}  // namespace ronic::nic
