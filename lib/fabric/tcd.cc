// Ternary congestion detection: a reconstruction of Zhang and others (SIGCOMM 2021).
//
// A queue also grows at a port that is only being paused. So a port that sends on and off is
// undetermined, and marks UE. Once it sends steadily again it is watched a period at a time: it is
// not congested if its queue has drained, and congested if that has grown. Outside that state it
// marks as ECN does.
#include <climits>

#include "fabric/policies.h"

namespace ronic::fabric {
namespace {

// The longest that a port which is still being paused goes on sending: the paper's max(T_on).
Nanos longest_on_period(const PortSetup& setup) {
    const double bytes_per_nano = setup.cable.rate.bits_per_second / 1e9 / CHAR_BIT;
    const double response =
        (2.0 * setup.longest_frame / bytes_per_nano) + (2.0 * setup.cable.delay.count());
    const double hysteresis = setup.config.buffer.resume_bytes / bytes_per_nano;
    const double draining = ((2 * hysteresis) + response) / (2 * setup.config.tcd_epsilon);
    return Nanos(static_cast<int64_t>(draining + response));
}

class Tcd final : public Marker {
public:
    explicit Tcd(const PortSetup& setup)
        : ecn_(make_ecn(setup)),
          period_(longest_on_period(setup)),
          threshold_(setup.config.ecn.ramp_at(setup.cable.rate).kmin_bytes) {}

    void on_resume(uint8_t priority, Instant now) override {
        queues_[priority] = {.undetermined = true, .review_at = now + period_};
    }

    Mark on_departure(uint8_t priority, uint64_t queued_bytes, Instant now) override {
        Queue& queue = queues_[priority];
        if (queue.undetermined) {
            review(queue, queued_bytes, now);
        }
        return queue.undetermined ? Mark::kUndetermined
                                  : ecn_->on_departure(priority, queued_bytes, now);
    }

private:
    struct Queue {
        bool undetermined = false;
        Instant review_at{};
        std::optional<uint64_t> reviewed_bytes;  // Nothing until it has been steady.
    };

    void review(Queue& queue, uint64_t bytes, Instant now) const {
        const bool due = now >= queue.review_at;
        const bool drained = (due || queue.reviewed_bytes) && bytes <= threshold_;
        const bool grew = due && queue.reviewed_bytes && bytes >= *queue.reviewed_bytes;
        queue.undetermined = !drained && !grew;
        if (due) {
            queue.reviewed_bytes = bytes;
            queue.review_at = now + period_;
        }
    }

    std::unique_ptr<Marker> ecn_;
    Nanos period_;
    double threshold_;
    std::array<Queue, kPriorities> queues_;
};

}  // namespace

std::unique_ptr<Marker> make_tcd(const PortSetup& setup) {
    return std::make_unique<Tcd>(setup);
}

}  // namespace ronic::fabric
