// TIMELY (Mittal and others, SIGCOMM 2015), with one update a round trip as in HPCC's simulator;
// and TCD's reaction, which holds the rate when a rising delay comes with UE marks alone.
#include <algorithm>

#include "cc/rate_controller.h"

namespace ronic::cc {
namespace {

class Timely final : public RateController {
public:
    explicit Timely(const Setup& setup)
        : RateController(setup),
          gain_(setup.number("alpha")),
          beta_(setup.number("beta")),
          congested_beta_(setup.number("tcd_beta")),
          low_(setup.time("t_low_us")),
          high_(setup.time("t_high_us")),
          min_rtt_(setup.time("min_rtt_us")),
          additive_(setup.bits_per_second("additive_mbps")),
          hyper_(setup.bits_per_second("hyper_mbps")),
          tcd_(setup.config.tcd) {}

    void trace(const Tracer& tracer, Instant /*now*/) const override {
        tracer("rtt_us", std::chrono::duration<double, std::micro>(rtt_.value_or(Nanos{})).count());
        tracer("gradient", gradient());
    }

    void on_sent(const Sent& sent, Instant now) override {
        RateController::on_sent(sent, now);
        probe_.on_sent(sent, now);
    }

    void on_ack(const Ack& ack, Instant now) override {
        const MarkEcho::Counts marks = MarkEcho::read(ack);
        congested_ |= marks.congested != 0;
        undetermined_ |= marks.undetermined != 0;
        const std::optional<Nanos> sample = probe_.on_ack(ack, now);
        if (!sample) {
            return;
        }
        if (const std::optional<Nanos> previous = std::exchange(rtt_, sample)) {
            rtt_change_ = ((1 - gain_) * rtt_change_) + (gain_ * (*sample - *previous).count());
            update(*sample);
        }
        congested_ = false;
        undetermined_ = false;
    }

    void on_loss(Instant /*now*/) override { probe_.on_loss(); }

    std::optional<Note> on_data(const Arrival& arrival, Instant /*now*/) override {
        if (tcd_) {
            echo_.on_data(arrival);
        }
        return std::nullopt;
    }

    Note note_for_ack() override { return echo_.note_for_ack(); }

private:
    static constexpr int kIncreasesBeforeHyper = 5;

    double gradient() const { return rtt_change_ / min_rtt_.count(); }

    void update(Nanos rtt) {
        if (rtt < low_ || (rtt <= high_ && gradient() <= 0)) {
            set_rate(current_rate() + (increases_ < kIncreasesBeforeHyper ? additive_ : hyper_));
            increases_ = std::min(increases_ + 1, kIncreasesBeforeHyper);
            return;
        }
        increases_ = 0;
        if (undetermined_ && !congested_) {
            return;
        }
        const double excess =
            rtt > high_ ? 1 - (static_cast<double>(high_.count()) / rtt.count()) : gradient();
        set_rate(current_rate() * (1 - ((congested_ ? congested_beta_ : beta_) * excess)));
    }

    double gain_;
    double beta_;
    double congested_beta_;
    Nanos low_;
    Nanos high_;
    Nanos min_rtt_;
    double additive_;
    double hyper_;
    bool tcd_;

    RttProbe probe_;
    std::optional<Nanos> rtt_;
    double rtt_change_ = 0;
    int increases_ = 0;
    bool congested_ = false;  // These two count from the last sample.
    bool undetermined_ = false;
    MarkEcho echo_;
};

}  // namespace

// The standard values are those of HPCC's simulator at 100 Gb/s.
Kind timely_kind() {
    return {.name = "timely",
            .make = construct<Timely>,
            .parameters = {{"alpha", 0.875, 0, 1},
                           {"beta", 0.8, 0, 10},
                           {"tcd_beta", 1.6, 0, 10},
                           {"t_low_us", 50, 0, kMostMicroseconds},
                           {"t_high_us", 500, 0, kMostMicroseconds},
                           {"min_rtt_us", 20, 0.001, kMostMicroseconds},
                           {"additive_mbps", 100, 0, kMostMbps},
                           {"hyper_mbps", 500, 0, kMostMbps},
                           {"min_rate_mbps", 100, kLeastMbps, kMostMbps}},
            .needs_acks = true};
}

}  // namespace ronic::cc
