// Where the transport builds frames, and how they reach tx.
#pragma once

#include <array>

#include "dataplane/channel.h"
#include "dataplane/packet.h"
#include "wire/frame_writer.h"

namespace ronic::transport {

struct Outgoing {
    dataplane::Packet packet;
    bool holds_credit = false;  // An ACK holds none.
};

class Outbox {
public:
    // The channel must hold the scheduler's credits and this many ACKs, so it never refuses a
    // granted packet.
    static constexpr size_t kAckRoom = 2 * dataplane::kBurst;

    Outbox(dataplane::PacketPool& pool, dataplane::Channel<Outgoing>& channel, uint32_t credits)
        : pool_(pool), channel_(channel), credits_(credits) {}
    Outbox(const Outbox&) = delete;
    Outbox& operator=(const Outbox&) = delete;
    ~Outbox() { pool_.release(std::span(buffers_).subspan(committed_)); }

    // How many frames may be built before the next commit() or withdraw(). Zero if the pool is dry.
    size_t reserve() {
        if (committed_ == buffers_.size() && pool_.take(buffers_)) {
            committed_ = 0;
            built_ = 0;
        }
        return buffers_.size() - committed_;
    }

    bool has_room_for_ack() { return channel_.room() > credits_ && reserve() != 0; }

    wire::FrameWriter build(const wire::Route& route, const wire::Bth& bth, size_t payload_size) {
        dataplane::Packet& packet = buffers_[built_++];
        const wire::FrameWriter writer(packet.data, route, bth, payload_size);
        packet.size = static_cast<uint32_t>(writer.frame().size());
        return writer;
    }

    // Queues the frames built since the last commit, and returns how many.
    uint32_t commit(bool holds_credit) {
        const size_t first = committed_;
        for (; committed_ < built_; ++committed_) {
            channel_.push({buffers_[committed_], holds_credit});
        }
        return static_cast<uint32_t>(committed_ - first);
    }

    void withdraw() { built_ = committed_; }
    void publish() { channel_.publish(); }

private:
    dataplane::PacketPool& pool_;
    dataplane::Channel<Outgoing>& channel_;
    uint32_t credits_;
    std::array<dataplane::Packet, dataplane::kBurst> buffers_;
    size_t committed_ = dataplane::kBurst;
    size_t built_ = dataplane::kBurst;
};

}  // namespace ronic::transport
