// Makes a port with several queues out of a class that is one queue.
#pragma once

#include <deque>

#include "dataplane/port.h"

namespace ronic::ethdev {

// Queue is a dataplane::Port, made from its index and from what all the queues share.
template <typename Queue>
class QueueSet final : public Queue {
public:
    template <typename Shared>
    QueueSet(uint16_t count, const Shared& shared) : Queue(0, shared) {
        for (uint16_t index = 1; index < count; ++index) {
            others_.emplace_back(index, shared);
        }
    }

    size_t queues() const override { return 1 + others_.size(); }
    Queue& queue(size_t index) override { return index == 0 ? *this : others_.at(index - 1); }

    void add_counters_to(CounterValues& values) const override {
        Queue::add_counters_to(values);
        for (const Queue& other : others_) {
            other.add_counters_to(values);
        }
    }

private:
    std::deque<Queue> others_;
};

}  // namespace ronic::ethdev
