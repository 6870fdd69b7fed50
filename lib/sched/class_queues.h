// A FIFO of flows for each priority: what policies that choose a class first have in common.
#pragma once

#include <array>

#include "sched/policy.h"

namespace ronic::sched {

class ClassQueues {
public:
    // Bit N is set while priority N has a flow.
    unsigned occupied() const { return occupied_; }

    void push(Flow& flow) {
        queues_[flow.priority].push_back(flow);
        occupied_ |= 1U << flow.priority;
    }

    void remove(Flow& flow) {
        List<Flow>::remove(flow);
        if (queues_[flow.priority].empty()) {
            occupied_ &= ~(1U << flow.priority);
        }
    }

    Flow& pop(unsigned priority) {
        Flow& flow = queues_[priority].front();
        remove(flow);
        return flow;
    }

private:
    std::array<List<Flow>, kPriorities> queues_;
    unsigned occupied_ = 0;
};

}  // namespace ronic::sched
