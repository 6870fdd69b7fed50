// The interface between the transport and a congestion controller. Each end of a connection has
// its own, which is the sender of that end's data and the receiver of the other's.
#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <optional>

#include "base/units.h"
#include "cc/note.h"

namespace ronic::cc {

// What a connection may put on the wire.
struct Allowance {
    // No packet starts before this.
    Instant not_before{};
    // No request starts while this many payload bytes are unacknowledged.
    uint64_t window_bytes = std::numeric_limits<uint64_t>::max();
};

// Packets are numbered in the order in which they are first sent, and the numbers never wrap.
using Sequence = int64_t;

struct Sent {
    uint32_t wire_bytes = 0;
    // Nothing for a packet that no ACK will cover: a READ response, or an unreliable one.
    std::optional<Sequence> sequence;
};

struct Ack {
    Sequence acknowledged = 0;  // Every packet before this one has arrived.
    Sequence next = 0;          // The next to be sent.
    Note note;
};

enum class Mark : uint8_t { kNone, kUndetermined, kCongested };

struct Arrival {
    Mark mark = Mark::kNone;
    Note note;
    uint8_t signal = 0;
};

// Lets one CNP through in each interval.
class CnpLimit {
public:
    bool allows(Nanos interval, Instant now) {
        if (last_ && now < *last_ + interval) {
            return false;
        }
        last_ = now;
        return true;
    }

private:
    std::optional<Instant> last_;
};

using Tracer = std::function<void(const char* name, double value)>;

// It never reads a clock. The transport reads allowance() before each packet, and deadline() after
// each event. A note that a hook returns must stay as it is until that hook is called again.
class Controller {
public:
    virtual ~Controller() = default;

    const Allowance& allowance() const { return allowance_; }
    Instant deadline() const { return deadline_; }
    // Six bits that every data packet carries for nothing, in reserved bits of its BTH.
    uint8_t signal() const { return signal_; }

    // What it is pacing to, and its other variables, for people to read.
    virtual BitRate rate() const { return {}; }
    virtual void trace(const Tracer& /*tracer*/, Instant /*now*/) const {}

    // At the sender.
    virtual Note note_for_data() { return {}; }
    virtual void on_sent(const Sent& /*sent*/, Instant /*now*/) {}
    virtual void on_ack(const Ack& /*ack*/, Instant /*now*/) {}
    virtual void on_cnp(Note /*note*/, Instant /*now*/) {}
    // The transport is going back to the oldest unacknowledged packet.
    virtual void on_loss(Instant /*now*/) {}
    virtual void on_deadline(Instant /*now*/) {}

    // At the receiver. To have a CNP sent, on_data returns its note, which may be empty.
    virtual std::optional<Note> on_data(const Arrival& /*arrival*/, Instant /*now*/) {
        return std::nullopt;
    }
    virtual Note note_for_ack() { return {}; }

protected:
    Allowance allowance_;
    Instant deadline_ = kNever;
    uint8_t signal_ = 0;
};

}  // namespace ronic::cc
