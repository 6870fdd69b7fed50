// The stage that runs the generator's groups. One with nothing to do costs a poll nothing.
#pragma once

#include <memory>
#include <vector>

#include "base/timer_wheel.h"
#include "dataplane/stage.h"
#include "hostif/doorbell.h"

namespace ronic::traffic {

// Bounds one poll of a group: it ends after so many messages, or once so many bytes have been
// filled or compared.
class Quota {
public:
    bool left() const { return messages_ < kMessages && bytes_ < kBytes; }
    bool used() const { return messages_ != 0; }

    void spend(size_t bytes_touched) {
        ++messages_;
        bytes_ += bytes_touched;
    }

private:
    static constexpr size_t kMessages = 64;
    static constexpr size_t kBytes = size_t{256} * 1024;

    size_t messages_ = 0;
    size_t bytes_ = 0;
};

// It is polled once it has been notified or its deadline has come, and until it finds no work.
class Task : public ListNode<Task>, public Timer {
public:
    virtual ~Task() = default;

    virtual bool poll(Instant now) = 0;
    // From now on its next completion must lead to Stage::notify().
    virtual void request_notification() = 0;
    virtual Instant next_deadline() const = 0;
};

class Stage final : public dataplane::Stage {
public:
    using Ticket = uint32_t;

    bool poll(Instant now) override;
    Instant next_deadline() const override { return timers_.next_deadline(); }

    // On this stage's thread.
    Ticket add(Task& task);
    void remove(Ticket ticket);

    // Any thread may call it, also with a ticket that has been given back.
    void notify(Ticket ticket) {
        news_->ring(ticket);
        wake();
    }

private:
    void gather(Instant now);
    bool run(Task& task, Instant now);

    // The NIC's own bitmap, here with a bit for each ticket.
    std::unique_ptr<hostif::DoorbellPage> news_ = std::make_unique<hostif::DoorbellPage>();
    std::vector<Task*> tasks_;  // By ticket.
    std::vector<Ticket> free_tickets_;
    List<Task> ready_;
    TimerWheel timers_;
};

}  // namespace ronic::traffic
