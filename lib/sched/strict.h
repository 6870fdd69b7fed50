// Strict priority, and round robin among the QPs of one class. A guard against starvation gives a
// class one turn whenever others have sent so many bytes while it waited.
#pragma once

#include "sched/class_queues.h"

namespace ronic::sched {

class Strict : public Policy {
public:
    // With no guard bytes there is no guard.
    explicit Strict(uint64_t guard_bytes) : guard_bytes_(guard_bytes) {}
    // With the keys under scheduler.strict.
    explicit Strict(const Config& config);

    void add(Flow& flow) override { add_to_class(flow, flow.priority); }
    void remove(Flow& flow) override { queues_.remove(flow); }
    Flow* pick(Instant now) override;
    void charge(const Flow& /*flow*/, uint32_t wire_bytes) override { sent_ += wire_bytes; }

protected:
    void add_to_class(Flow& flow, unsigned level) {
        if (!queues_.has(level)) {
            waiting_since_[level] = sent_;
        }
        queues_.push(flow, level);
    }

private:
    unsigned next_class() const;

    ClassQueues queues_;
    uint64_t guard_bytes_;
    uint64_t sent_ = 0;
    std::array<uint64_t, kPriorities> waiting_since_{};  // In terms of sent_.
};

}  // namespace ronic::sched
