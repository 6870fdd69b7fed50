// The interface between the transport and a congestion controller. Each connection has its own.
#pragma once

#include <cstdint>
#include <limits>

#include "base/units.h"

namespace ronic::cc {

// What a connection may put on the wire.
struct Allowance {
    // No packet starts before this.
    Instant not_before{};
    // No request starts while this many payload bytes are unacknowledged.
    uint64_t window_bytes = std::numeric_limits<uint64_t>::max();
};

// It never reads a clock. The transport reads allowance() before each packet.
class Controller {
public:
    virtual ~Controller() = default;

    const Allowance& allowance() const { return allowance_; }

    // What it is pacing to, for people to read.
    virtual BitRate rate() const { return {}; }

    // A request or a READ response, with its length on the wire.
    virtual void on_sent(uint32_t /*wire_bytes*/, Instant /*now*/) {}
    virtual void on_acknowledged(uint64_t /*payload_bytes*/, Instant /*now*/) {}
    virtual void on_loss(Instant /*now*/) {}
    virtual void on_cnp(Instant /*now*/) {}

protected:
    Allowance allowance_;
};

}  // namespace ronic::cc
