// A part of the NIC that talks to the network on its own behalf, off the data path: the connection
// manager, or the neighbour protocols.
#pragma once

#include <span>

#include "base/units.h"

namespace ronic::dataplane {

// Called only on the agents' thread.
class FrameSender {
public:
    virtual ~FrameSender() = default;

    // Copies an Ethernet frame, and fills in its ICRC if it is RoCE. Like a network, it may drop
    // it.
    virtual void send(std::span<const std::byte> frame) = 0;
};

// All of a NIC's agents run on one thread. They may allocate, but never block or read a clock.
class Agent {
public:
    virtual ~Agent() = default;

    // Offered every frame that is not RoCE, unchecked, and every RoCE frame for QP1 that rx has
    // accepted. Returns whether the frame was for this agent.
    virtual bool on_frame(std::span<const std::byte> frame, Instant now) = 0;

    virtual Instant next_deadline() const = 0;
    virtual void on_deadline(Instant now) = 0;
};

}  // namespace ronic::dataplane
