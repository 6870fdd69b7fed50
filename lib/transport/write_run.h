// The WRITE packets that follow one which the express path has taken, and repeat its headers up to
// the PSN: a stream of one-packet WRITEs, or the middle of a long one. All that those headers
// decide has been checked for the first. Nothing else may happen on the NIC during a run.
#pragma once

#include "transport/replier.h"
#include "wire/frame.h"

namespace ronic::transport::express {

class WriteRun {
public:
    WriteRun(Core& core, QueuePair& qp, const wire::Frame& first)
        : core_(core),
          qp_(qp),
          first_(first),
          operation_(wire::operation_of(first.opcode())),
          size_(static_cast<uint32_t>(first.payload().size())),
          psn_(qp.connection.response.expected_psn) {}

    // False, with no effect, for a frame that needs the whole check.
    bool take(const wire::Frame& frame) {
        const bool taken = frame.psn() == wire::on_wire(psn_) &&
                           (operation_ == wire::Operation::kWriteOnly ? take_whole(frame)
                                                                      : take_middle(frame));
        psn_ += taken ? 1 : 0;
        return taken;
    }

    // Brings the QP up to date.
    void finish() {
        ResponseState& state = qp_.connection.response;
        const uint64_t count = psn_ - std::exchange(state.expected_psn, psn_);
        qp_.counters.rx_packets += count;
        qp_.counters.rx_data_packets += count;
        qp_.counters.rx_bytes += count * first_.size();
        const bool whole = operation_ == wire::Operation::kWriteOnly;
        if (whole) {
            tally(qp_, core_.counters.rx_write_requests, count);
            state.msn += static_cast<uint32_t>(count);
        }
        if (whole || first_.ack_request()) {
            Replier(core_, qp_).ack();
        }
    }

private:
    bool take_whole(const wire::Frame& frame) {
        const wire::Reth reth = frame.reth();
        std::byte* place = reth.length == size_ ? place_for(reth.rkey, reth.address) : nullptr;
        if (place != nullptr) {
            core_.dma.write_last_mapped(place, frame.payload());
        }
        return place != nullptr;
    }

    bool take_middle(const wire::Frame& frame) {
        ResponseState& state = qp_.connection.response;
        const wire::Reth& whole = state.destination;
        if (operation_ != wire::Operation::kWriteMiddle || size_ >= whole.length - state.received) {
            return false;
        }
        std::byte* place = place_for(whole.rkey, whole.address + state.received);
        if (place != nullptr) {
            state.received += size_;
            core_.dma.write_mapped(place, frame.payload());
        }
        return place != nullptr;
    }

    std::byte* place_for(uint32_t key, uint64_t address) {
        return core_.keys.find_mapped(
            qp_.domain, {key, address, size_, IBV_ACCESS_REMOTE_WRITE, qp_.ref.number}, range_);
    }

    Core& core_;
    QueuePair& qp_;
    const wire::Frame& first_;
    wire::Operation operation_;
    uint32_t size_;
    wire::Psn psn_;
    memory::MappedRange range_;
};

}  // namespace ronic::transport::express
