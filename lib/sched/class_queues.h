// A FIFO of flows for each of eight classes: what policies that choose a class first have in
// common. A flow's class is its priority, unless another is given.
#pragma once

#include <array>

#include "sched/policy.h"

namespace ronic::sched {

class ClassQueues {
public:
    // Bit N is set while class N has a flow.
    unsigned occupied() const { return occupied_; }
    bool has(unsigned level) const { return (occupied_ & (1U << level)) != 0; }

    void push(Flow& flow) { push(flow, flow.priority); }

    void push(Flow& flow, unsigned level) {
        queues_[level].push_back(flow);
        occupied_ |= 1U << level;
    }

    void remove(Flow& flow) {
        List<Flow>::remove(flow);
        for (unsigned level = 0; level < kPriorities; ++level) {
            note_if_empty(level);
        }
    }

    Flow& pop(unsigned level) {
        Flow& flow = queues_[level].pop_front();
        note_if_empty(level);
        return flow;
    }

private:
    void note_if_empty(unsigned level) {
        if (queues_[level].empty()) {
            occupied_ &= ~(1U << level);
        }
    }

    std::array<List<Flow>, kPriorities> queues_;
    unsigned occupied_ = 0;
};

}  // namespace ronic::sched
