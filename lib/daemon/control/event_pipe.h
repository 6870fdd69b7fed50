// Carries events to a program through a pipe, in the records that libibverbs reads from the kernel.
// As there, none is lost: what the pipe has no room for waits in a backlog.
#pragma once

#include <rdma/ib_user_verbs.h>

#include <deque>
#include <map>
#include <mutex>
#include <span>

#include "base/descriptor.h"
#include "daemon/control/activity.h"
#include "transport/events.h"

namespace ronic::control {

class EventPipe final : public transport::EventQueue {
public:
    // A record starts with its cookie, and a completion event has nothing else.
    enum class Kind : uint8_t {
        kCompletion = sizeof(ib_uverbs_comp_event_desc),
        kAsync = sizeof(ib_uverbs_async_event_desc),
    };

    // `room` is an epoll set, which becomes readable when a pipe with a backlog has room again.
    // The thread that destroys the set's pipes must then call refill_from().
    EventPipe(Kind kind, int room, Activity* activity = nullptr);
    static void refill_from(int room);

    // The end to hand to the program. It shares no flags with ours, so the program cannot make
    // us block.
    Descriptor open_for_program() const;

    bool post(uint64_t cookie, ibv_event_type type) override;
    uint32_t withdraw(uint64_t cookie) override;

private:
    using Event = std::pair<uint64_t, ibv_event_type>;

    bool grow() const;
    bool write_event(const Event& event) const;
    bool write_records(std::span<const std::byte> records) const;
    void write_backlog();
    void await_room();

    std::mutex mutex_;  // Keeps one shard's event from overtaking those that another writes back.
    size_t record_size_;
    Descriptor read_end_;
    Descriptor write_end_;
    int room_;
    Activity* activity_;  // Only on the virtual clock.
    // Repeats are only counted, so the backlog is bounded by the quotas of objects. They take
    // turns, which keeps a port's ups and downs alternating.
    std::deque<Event> backlog_;
    std::map<Event, uint64_t> repeats_;
};

}  // namespace ronic::control
