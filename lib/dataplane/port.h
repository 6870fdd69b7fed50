// A NIC's attachment to a link.
#pragma once

#include "dataplane/packet.h"
#include "dataplane/stage.h"

namespace ronic::dataplane {

// One thread may send while another receives.
class Port {
public:
    virtual ~Port() = default;

    // Fills a prefix of `packets`, at most kBurst, and returns its length.
    virtual size_t receive(std::span<Packet> packets, Instant now) = 0;

    // Takes over a prefix of `packets`, at most kBurst, and returns its length.
    virtual size_t send(std::span<const Packet> packets, Instant now) = 0;

    // A device with several queues is a Port for each, of which this is the first. Any of them may
    // deliver any frame, and each may be used by threads of its own.
    virtual size_t queues() const { return 1; }
    virtual Port& queue(size_t /*index*/) { return *this; }

    // Any thread may ask.
    virtual bool link_up() const { return true; }

    // When receive() should next be called although nothing has woken the receiver: the next
    // arrival on a simulated link, or the end of a nap on a device that cannot wake anyone.
    virtual Instant next_deadline() const { return kNever; }

    void set_receiver(const Stage& receiver) { receiver_ = &receiver; }

    // For whatever puts frames into this port.
    void wake_receiver() const {
        if (receiver_ != nullptr) {
            receiver_->wake();
        }
    }

private:
    const Stage* receiver_ = nullptr;
};

}  // namespace ronic::dataplane
