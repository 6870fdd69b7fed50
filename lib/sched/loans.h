// The credits that a throttle has lent to one flow's WQEs. They are lent a batch at a time, and
// come back when the batch's last WQE has completed.
#pragma once

#include "base/fifo.h"
#include "sched/flow.h"

namespace ronic::sched {

class Loans final : public PolicyState {
public:
    uint32_t credits() const { return credits_; }

    // `end` is the index after the batch's last WQE.
    void lend(uint32_t end, uint32_t credits) {
        if (credits != 0) {
            batches_.push({end, credits});
            credits_ += credits;
        }
    }

    // Returns how many credits have come back.
    uint32_t settle(uint32_t retired) {
        uint32_t returned = 0;
        while (!batches_.empty() && static_cast<int32_t>(retired - batches_.front().end) >= 0) {
            returned += batches_.pop().credits;
        }
        credits_ -= returned;
        return returned;
    }

private:
    struct Batch {
        uint32_t end = 0;
        uint32_t credits = 0;
    };

    Fifo<Batch> batches_;
    uint32_t credits_ = 0;
};

}  // namespace ronic::sched
