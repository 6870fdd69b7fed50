// Events for a program: completion notices and asynchronous errors.
#pragma once

#include <infiniband/verbs.h>

#include <cstdint>

namespace ronic::transport {

// Called only from the transport's thread, or from that of each shard. It never waits for a
// program.
class EventQueue {
public:
    virtual ~EventQueue() = default;

    // False if there is no room. A completion channel ignores `type`.
    virtual bool post(uint64_t cookie, ibv_event_type type) = 0;
    // Removes the unread events with this cookie and returns how many there were.
    virtual uint32_t withdraw(uint64_t cookie) = 0;
};

// One object's events. libibverbs waits, when the object is destroyed, for as many
// acknowledgements as we say that the program has read.
class EventSource {
public:
    EventSource() = default;
    EventSource(EventQueue* queue, uint64_t cookie) : queue_(queue), cookie_(cookie) {}

    bool connected() const { return queue_ != nullptr; }

    void raise(ibv_event_type type = {}) {
        if (connected() && queue_->post(cookie_, type)) {
            ++posted_;
        }
    }

    // Withdraws what is unread, and returns how many events were read.
    uint32_t retire() {
        if (posted_ != 0) {
            posted_ -= queue_->withdraw(cookie_);
        }
        return posted_;
    }

private:
    EventQueue* queue_ = nullptr;
    uint64_t cookie_ = 0;
    uint32_t posted_ = 0;
};

}  // namespace ronic::transport
