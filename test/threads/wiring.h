// A pool and a link for NICs on real threads. DPDK's own are in libraries that ThreadSanitizer
// cannot see into. Neither takes a lock, which would order the threads and so hide their races.
#pragma once

#include <gtest/gtest.h>

#include <memory>

#include "dataplane/channel.h"
#include "dataplane/port.h"

namespace ronic::test {

class MallocPool final : public dataplane::PacketPool {
public:
    ~MallocPool() override { EXPECT_EQ(out_, 0U) << "packet buffers have leaked"; }

    bool take(std::span<dataplane::Packet> packets) override {
        for (dataplane::Packet& packet : packets) {
            auto* buffer = new std::byte[dataplane::kPacketCapacity];
            packet = {buffer, buffer};
        }
        out_.fetch_add(packets.size(), std::memory_order_relaxed);
        return true;
    }

    void release(std::span<const dataplane::Packet> packets) override {
        for (const dataplane::Packet& packet : packets) {
            delete[] static_cast<std::byte*>(packet.buffer);
        }
        out_.fetch_sub(packets.size(), std::memory_order_relaxed);
    }

private:
    std::atomic<size_t> out_ = 0;
};

// One end of a link whose queues are joined index to index. It is shallow, so that it fills.
class ChannelPort final : public dataplane::Port {
public:
    ChannelPort(dataplane::PacketPool& pool, size_t queues) : pool_(pool) {
        arrivals_.connect(nobody_);
        while (others_.size() + 1 < queues) {
            others_.push_back(std::make_unique<ChannelPort>(pool, 1));
        }
    }

    ~ChannelPort() override {
        arrivals_.drain(kDepth,
                        [&](const dataplane::Packet& packet) { pool_.release({&packet, 1}); });
    }

    void send_to(ChannelPort& peer) {
        for (size_t index = 0; index < queues(); ++index) {
            queue(index).peer_ = &peer.queue(index);
        }
    }

    size_t queues() const override { return 1 + others_.size(); }
    ChannelPort& queue(size_t index) override { return index == 0 ? *this : *others_[index - 1]; }

    size_t receive(std::span<dataplane::Packet> packets, Instant /*now*/) override {
        auto next = packets.begin();
        return arrivals_.drain(packets.size(),
                               [&](const dataplane::Packet& packet) { *next++ = packet; });
    }

    size_t send(std::span<const dataplane::Packet> packets, Instant /*now*/) override {
        packets = packets.first(std::min(packets.size(), peer_->arrivals_.room()));
        for (const dataplane::Packet& packet : packets) {
            peer_->arrivals_.push(packet);
        }
        peer_->arrivals_.publish();
        peer_->wake_receiver();
        return packets.size();
    }

private:
    static constexpr size_t kDepth = 64;

    // A channel must have a stage to wake, and the port's own receiver is set later.
    struct Nobody final : dataplane::Stage {
        bool poll(Instant /*now*/) override { return false; }
    };

    dataplane::PacketPool& pool_;
    Nobody nobody_;
    dataplane::Channel<dataplane::Packet> arrivals_{kDepth};
    ChannelPort* peer_ = nullptr;
    std::vector<std::unique_ptr<ChannelPort>> others_;
};

}  // namespace ronic::test
