// Holds each grant and each received packet until its QP's context is on chip.
#pragma once

#include <vector>

#include "cache/qpc_cache.h"
#include "nic/channels.h"

namespace ronic::nic {

// One direction through the stage. Order is kept, but everything that waits has been looked up,
// so misses overlap as deep as the channel is.
template <typename T>
class CacheLane {
public:
    CacheLane(dataplane::Channel<T>& input, dataplane::Channel<T>& output)
        : input_(input), output_(output), ready_at_(input.capacity()) {}

    bool poll(cache::QpcCache& cache, Instant now) {
        const size_t waiting = input_.waiting();
        if (waiting == 0) {
            return false;
        }
        for (; looked_up_ < waiting; ++looked_up_) {
            ready_at(looked_up_) = cache.access(qp_number_of(input_[looked_up_]), now);
        }
        const size_t limit = std::min(waiting, output_.room());
        size_t count = 0;
        for (; count < limit && ready_at(count) <= now; ++count) {
            output_.push(input_[count]);
        }
        output_.publish();
        input_.pop(count);
        looked_up_ -= count;
        passed_ += count;
        deadline_ = count < limit ? ready_at(0) : kNever;
        return count != 0;
    }

    Instant next_deadline() const { return deadline_; }

private:
    static uint32_t qp_number_of(const sched::Grant& grant) { return grant.qp.number; }
    static uint32_t qp_number_of(const Incoming& item) { return item.frame.destination_qp(); }

    Instant& ready_at(size_t index) {
        return ready_at_[(passed_ + index) & (ready_at_.size() - 1)];
    }

    dataplane::Channel<T>& input_;
    dataplane::Channel<T>& output_;
    std::vector<Instant> ready_at_;
    size_t looked_up_ = 0;
    size_t passed_ = 0;
    Instant deadline_ = kNever;
};

class CacheStage final : public dataplane::Stage {
public:
    CacheStage(cache::QpcCache& cache, Channels& channels)
        : Stage(Habit::kThorough),
          cache_(cache),
          passed_by_(channels.passes_cache_by()),
          grants_(channels.grants, channels.cached_grants),
          packets_(channels.incoming, channels.cached_incoming) {}

    bool poll(Instant now) override {
        if (passed_by_) {
            return false;
        }
        const bool passed_grants = grants_.poll(cache_, now);
        const bool passed_packets = packets_.poll(cache_, now);
        return passed_grants || passed_packets;
    }

    Instant next_deadline() const override {
        return std::min(grants_.next_deadline(), packets_.next_deadline());
    }

private:
    cache::QpcCache& cache_;
    bool passed_by_;
    CacheLane<sched::Grant> grants_;
    CacheLane<Incoming> packets_;
};

}  // namespace ronic::nic
