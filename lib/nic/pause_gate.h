// Where tx obeys pause frames. A paused priority's frames are set aside, so that the others pass,
// and the scheduler and the transport are told to make no more of them.
#pragma once

#include <atomic>

#include "base/fifo.h"
#include "dataplane/packet.h"
#include "dataplane/stage.h"
#include "nic/config.h"
#include "wire/pause.h"

namespace ronic::nic {

// It belongs to tx's thread, but any may ask held().
class PauseGate {
public:
    PauseGate(const Config& config, dataplane::PacketPool& pool);
    PauseGate(const PauseGate&) = delete;
    PauseGate& operator=(const PauseGate&) = delete;
    ~PauseGate();

    // Who is woken when held() changes.
    void connect(const dataplane::Stage& scheduler, const dataplane::Stage& transport) {
        listeners_ = {&scheduler, &transport};
    }

    // The most frames that it sets aside.
    static size_t capacity(const Config& config);

    // The priorities that are paused, or still have frames set aside.
    PrioritySet held() const { return held_.load(std::memory_order_acquire); }

    bool pauses_acks() const { return pauses_acks_; }

    void obey(const wire::Pause& pause, Instant now);
    void expire(Instant now);
    Instant next_deadline() const { return timers_.next_deadline(); }

    bool holds(const dataplane::Packet& packet) const {
        return held() != 0 && (held() & priority_bit(priority_of(packet))) != 0 &&
               (pauses_acks_ || !is_ack(packet));
    }
    bool has_room() const { return count_ < capacity_; }
    void set_aside(const dataplane::Packet& packet);

    // The next frame that was set aside and may go now, or null. pop() takes it.
    const dataplane::Packet* released() const;
    void pop();

private:
    uint8_t priority_of(const dataplane::Packet& packet) const {
        return wire::priority_of(packet.bytes(), by_dscp_);
    }
    bool is_ack(const dataplane::Packet& packet) const;
    unsigned next_released() const;
    void publish();

    std::atomic<PrioritySet> held_ = 0;
    PrioritySet waiting_ = 0;
    bool pauses_acks_;
    uint16_t udp_port_;
    wire::PauseTimers timers_;
    size_t count_ = 0;
    size_t capacity_;
    dataplane::PacketPool& pool_;
    std::array<const dataplane::Stage*, 2> listeners_{};
    wire::DscpTable by_dscp_;
    std::array<Fifo<dataplane::Packet>, kPriorities> frames_;
};

}  // namespace ronic::nic
