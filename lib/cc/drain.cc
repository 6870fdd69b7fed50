// The example of docs/extending.md, and our own design. Switches write the longest wait on the path
// into each packet. The sender slows down enough to drain what is over a target, and a timer
// speeds it up again.
#include <algorithm>

#include "cc/rate_controller.h"

namespace ronic::cc {
namespace {

// The note: nanoseconds.
using Wait = uint32_t;

void record_wait(std::span<std::byte> note, const Hop& hop) {
    if (const std::optional<Wait> so_far = read_note<Wait>(note)) {
        const double here = 8e9 * hop.queued_bytes / hop.rate.bits_per_second;
        const Wait longest = std::clamp<double>(here, *so_far, UINT32_MAX);
        std::ranges::copy(as_note(longest), note.begin());
    }
}

class Drain final : public RateController {
public:
    explicit Drain(const Setup& setup)
        : RateController(setup),
          target_(setup.time("target_us")),
          period_(setup.time("period_us")),
          step_(setup.bits_per_second("step_mbps")) {}

    void trace(const Tracer& tracer, Instant /*now*/) const override {
        tracer("wait_ns", wait_.count());
    }

    // At the sender.
    Note note_for_data() override { return as_note(kNoWait); }

    void on_ack(const Ack& ack, Instant now) override {
        wait_ = Nanos(read_note<Wait>(ack.note).value_or(0));
        if (wait_ > target_ && round_.over(ack)) {
            set_rate(current_rate() * (1 - (0.25 * (wait_ - target_) / wait_)));
            round_.restart(ack);
            deadline_ = std::min(deadline_, now + period_);
        }
    }

    void on_deadline(Instant now) override {
        set_rate(current_rate() + step_);
        deadline_ = current_rate() < line_rate() ? now + period_ : kNever;
    }

    // At the receiver.
    std::optional<Note> on_data(const Arrival& arrival, Instant /*now*/) override {
        echo_ = read_note<Wait>(arrival.note).value_or(0);
        return std::nullopt;  // No CNP.
    }

    Note note_for_ack() override { return as_note(echo_); }

private:
    static constexpr Wait kNoWait = 0;

    Nanos target_;
    Nanos period_;
    double step_;
    Nanos wait_{};
    Round round_;
    Wait echo_ = 0;
};

}  // namespace

Kind drain_kind() {
    return {.name = "drain",
            .make = construct<Drain>,
            .parameters = {{"target_us", 5, 0, kMostMicroseconds},
                           {"period_us", 10, 0.1, kMostMicroseconds},
                           {"step_mbps", 200, 0, kMostMbps},
                           {"min_rate_mbps", 100, kLeastMbps, kMostMbps}},
            .at_switch = record_wait,
            .needs_acks = true,
            .window = Window::kScaled};
}

}  // namespace ronic::cc
