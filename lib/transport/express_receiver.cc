#include "transport/express.h"
#include "transport/replier.h"

namespace ronic::transport::express {
namespace {

bool is_predicted(const QueuePair& qp, const wire::Frame& frame) {
    const ResponseState& state = qp.connection.response;
    return frame.psn() == wire::on_wire(state.expected_psn) && is_plain(qp, frame) &&
           is_in_order(state);
}

// Where a WRITE's packet goes, if it has the right length and all that is left is granted. The
// memory must be mapped, and no copy by the kernel waiting to go before it.
std::byte* place_for(Core& core, const QueuePair& qp, const wire::Reth& whole, size_t size,
                     bool last) {
    const uint32_t received = qp.connection.response.received;
    const memory::Access rest{whole.rkey, whole.address + received, whole.length - received,
                              IBV_ACCESS_REMOTE_WRITE, qp.ref.number};
    const bool right_size = last ? size == rest.length && size != 0 && size <= qp.mtu()
                                 : size < rest.length && size == qp.mtu();
    memory::Target target;
    const bool granted = right_size && rest.length <= hostif::kMaxMessageBytes &&
                         (qp.attributes.access & rest.rights) != 0 &&
                         core.keys.check(qp.domain, rest, target) == memory::Denial::kNone;
    return granted && core.dma.idle() ? target.mapped(size) : nullptr;
}

template <bool kFirst, bool kLast>
bool receive_write(Core& core, QueuePair& qp, const wire::Frame& frame) {
    ResponseState& state = qp.connection.response;
    if (state.message != (kFirst ? 0 : wire::kWrite) || !is_predicted(qp, frame)) {
        return false;
    }
    const wire::Reth whole = kFirst ? frame.reth() : state.destination;
    const wire::ConstBytes data = frame.payload();
    std::byte* place = place_for(core, qp, whole, data.size(), kLast);
    if (place == nullptr) {
        return false;
    }
    ++qp.counters.rx_packets;
    ++qp.counters.rx_data_packets;
    qp.counters.rx_bytes += frame.size();
    ++state.expected_psn;
    if (kLast || frame.ack_request()) {
        Replier(core, qp).ack();
    }
    if constexpr (kLast) {
        tally(qp, core.counters.rx_write_requests);
        state.message = 0;
        state.received = 0;
        ++state.msn;
        core.dma.write_last_mapped(place, data);
    } else {
        state.message = wire::kWrite;
        state.destination = whole;
        state.received += static_cast<uint32_t>(data.size());
        core.dma.write_mapped(place, data);
    }
    return true;
}

}  // namespace

bool receive(Core& core, QueuePair& qp, const wire::Frame& frame) {
    if (!core.config.express || wire::service_of(frame.opcode()) != wire::Service::kRc) {
        return false;
    }
    switch (wire::operation_of(frame.opcode())) {
        case wire::Operation::kWriteOnly:
            return receive_write<true, true>(core, qp, frame);
        case wire::Operation::kWriteFirst:
            return receive_write<true, false>(core, qp, frame);
        case wire::Operation::kWriteMiddle:
            return receive_write<false, false>(core, qp, frame);
        case wire::Operation::kWriteLast:
            return receive_write<false, true>(core, qp, frame);
        default:
            return false;
    }
}

}  // namespace ronic::transport::express
