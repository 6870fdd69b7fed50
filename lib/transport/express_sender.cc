#include "hostif/send_operations.h"
#include "transport/express.h"
#include "transport/verbs.h"

namespace ronic::transport::express {
namespace {

bool sends_plainly(const Core& core, const QueuePair& qp) {
    const Connection& connection = qp.connection;
    const RequestState& state = connection.request;
    return connection.plain() && core.config.express && qp.type == IBV_QPT_RC &&
           qp.state() == IBV_QPS_RTS && state.next_psn == state.sent_psn && !state.in_rnr_wait() &&
           connection.rate_limit.rate().unlimited() && core.outbox.builds_plain_frames() &&
           !core.config.extensions.priorities.marks();
}

// A WQE's first cache line, copied out of the program's reach.
struct ShortWqe : hostif::SendWqe {
    hostif::Sge sge;

    bool is_inline() const { return (flags & IBV_SEND_INLINE) != 0; }
    uint32_t length() const { return is_inline() ? count : sge.length; }
};

// One run of packets, over as many WQEs as it has room for. It keeps the cursor and the turn's
// allowance to itself until finish(), so that they can stay in registers.
class ExpressRun {
public:
    ExpressRun(Core& core, QueuePair& qp, const Turn& turn)
        : core_(core),
          qp_(qp),
          queue_(qp.send_queue),
          state_(qp.connection.request),
          psn_(state_.next_psn),
          end_psn_(
              std::min(psn_ + turn.run_limit(), state_.unacked_psn + core.config.window_packets)),
          bytes_left_(turn.bytes_left()) {}

    bool open() const { return psn_ < end_psn_ && bytes_left_ > 0; }

    // False if the WQE at the cursor is not one for here.
    bool send_wqe() {
        const std::byte* slot = queue_.ring().slot(state_.next_wqe);
        const auto wqe = wire::load_raw<ShortWqe>(slot);
        hostif::seal_copy();
        const std::byte* payload = suits(wqe) ? payload_of(wqe, slot) : nullptr;
        const SendQueue::Record* record = payload != nullptr ? record_for(wqe) : nullptr;
        if (record == nullptr) {
            return false;
        }
        const uint32_t length = wqe.length();
        uint32_t offset = static_cast<uint32_t>(psn_ - record->first_psn) * qp_.mtu();
        do {
            const uint32_t size = std::min(length - offset, qp_.mtu());
            send_packet(wqe, {payload + offset, size}, offset == 0, offset + size == length);
            offset += size;
        } while (offset != length && open());
        state_.next_wqe += offset == length ? 1 : 0;
        return true;
    }

    void finish(Turn& turn) {
        state_.next_psn = psn_;
        state_.sent_psn = psn_;
        turn.end_plain_run(static_cast<uint32_t>(turn.bytes_left() - bytes_left_));
    }

private:
    bool suits(const ShortWqe& wqe) const {
        const bool fits = wqe.is_inline() ? wqe.count <= queue_.ring().shape().max_inline
                                          : wqe.count == 1 && wqe.sge.length - 1 < kLongest;
        return fits && hostif::kOperationsWithPayload.has(wqe.opcode) &&
               (wqe.flags & IBV_SEND_FENCE) == 0;
    }

    const std::byte* payload_of(const ShortWqe& wqe, const std::byte* slot) const {
        if (wqe.is_inline()) {
            return slot + sizeof(hostif::SendWqe);
        }
        memory::Target source;
        const memory::Access access{wqe.sge.lkey, wqe.sge.addr, wqe.sge.length};
        const bool granted = core_.keys.check(qp_.domain, access, source) == memory::Denial::kNone;
        return granted ? source.mapped(access.length) : nullptr;
    }

    // Null if the WQE was begun in an earlier turn, and no longer agrees with its record.
    const SendQueue::Record* record_for(const ShortWqe& wqe) {
        if (state_.next_wqe != queue_.started()) {
            const SendQueue::Record& begun = queue_.record(state_.next_wqe);
            const bool agrees = begun.length == wqe.length() && begun.opcode == wqe.opcode;
            return agrees && begun.status == IBV_WC_SUCCESS ? &begun : nullptr;
        }
        SendQueue::Record& record = queue_.start();
        record = {.wr_id = wqe.wr_id,
                  .first_psn = psn_,
                  .packets = packets_for(wqe.length(), qp_.mtu()),
                  .length = wqe.length(),
                  .opcode = wqe.opcode,
                  .signalled = qp_.signal_all || (wqe.flags & IBV_SEND_SIGNALED) != 0};
        state_.assigned_psn = record.end_psn();
        return &record;
    }

    void send_packet(const ShortWqe& wqe, wire::ConstBytes payload, bool first, bool last) {
        const uint8_t opcode =
            wire::make_opcode(wire::Service::kRc, kVerbs[wqe.opcode].operation(first, last));
        const wire::OpcodeInfo info = wire::kOpcodes[opcode];
        const wire::Route& route = qp_.connection.route;
        const auto size = static_cast<uint32_t>(payload.size());
        bytes_left_ -= Framing{}.wire_size(route.size() + info.headers_size, size, {});
        state_.bytes_in_flight += size;
        const wire::Psn psn = psn_++;
        const wire::Bth bth{.opcode = opcode,
                            .solicited = last && (wqe.flags & IBV_SEND_SOLICITED) != 0 &&
                                         info.has(wire::kSend | wire::kImmediate),
                            .ack_request = last || !open(),
                            .destination_qp = qp_.attributes.destination_qp,
                            .psn = wire::on_wire(psn)};
        wire::FrameWriter frame = core_.outbox.build_plain(route, bth, size);
        if (info.has(wire::kReth)) {
            frame.set_reth({wqe.remote_address, wqe.rkey, wqe.length()});
        }
        if (info.has(wire::kImmediate | wire::kInvalidate)) {
            frame.set_immediate(wqe.immediate);
        }
        core_.outbox.fill(frame, payload.data());
        core_.dma.count_direct(wqe.is_inline() ? 0 : size);
    }

    static constexpr uint32_t kLongest = hostif::kMaxMessageBytes;

    Core& core_;
    QueuePair& qp_;
    SendQueue& queue_;
    RequestState& state_;
    wire::Psn psn_;
    wire::Psn end_psn_;
    int64_t bytes_left_;
};

}  // namespace

[[gnu::flatten, gnu::noinline]] void send(Core& core, QueuePair& qp, Turn& turn) {
    const auto has_work = [&] {
        return qp.connection.request.next_wqe != qp.send_queue.producer();
    };
    bool suited = sends_plainly(core, qp);
    while (suited && has_work() && turn.begin_run()) {
        ExpressRun run(core, qp, turn);
        suited = run.open();
        while (suited && run.open() && has_work()) {
            suited = run.send_wqe();
        }
        run.finish(turn);
    }
}

}  // namespace ronic::transport::express
