// DCTCP (Alizadeh and others, SIGCOMM 2010) without slow start, on a rate and a window that follows
// it, as HPCC's simulator runs it. ACKs tell how many packets came marked.
#include <algorithm>

#include "cc/rate_controller.h"

namespace ronic::cc {
namespace {

class Dctcp final : public RateController {
public:
    explicit Dctcp(const Setup& setup)
        : RateController(setup),
          gain_(setup.number("g")),
          additive_(setup.bits_per_second("additive_mbps")) {}

    void trace(const Tracer& tracer, Instant /*now*/) const override { tracer("alpha", alpha_); }

    void on_ack(const Ack& ack, Instant /*now*/) override {
        const uint16_t marked = MarkEcho::read(ack).congested;
        marked_ += marked;
        const bool new_round = round_.over(ack);
        if (new_round) {
            end_round(ack);
        }
        // One cut for each window of data.
        if (!since_cut_.over(ack)) {
            return;
        }
        if (marked != 0) {
            set_rate(current_rate() * (1 - (alpha_ / 2)));
            since_cut_.restart(ack);
        } else if (new_round) {
            set_rate(current_rate() + additive_);
        }
    }

    std::optional<Note> on_data(const Arrival& arrival, Instant /*now*/) override {
        echo_.on_data(arrival);
        return std::nullopt;
    }

    Note note_for_ack() override { return echo_.note_for_ack(); }

private:
    void end_round(const Ack& ack) {
        if (round_.started()) {
            const double share = static_cast<double>(marked_) / (ack.acknowledged - round_start_);
            alpha_ = ((1 - gain_) * alpha_) + (gain_ * std::min(share, 1.0));
            marked_ = 0;
        }
        round_start_ = ack.acknowledged;
        round_.restart(ack);
    }

    double gain_;
    double additive_;
    double alpha_ = 1;
    Round round_;
    Round since_cut_;
    Sequence round_start_ = 0;
    int64_t marked_ = 0;
    MarkEcho echo_;
};

}  // namespace

// The standard step is 1,000 bytes for each round trip of 13 microseconds.
Kind dctcp_kind() {
    return {.name = "dctcp",
            .make = construct<Dctcp>,
            .parameters = {{"g", 1.0 / 16, 0, 1},
                           {"additive_mbps", 615, 0, kMostMbps},
                           {"min_rate_mbps", 100, kLeastMbps, kMostMbps}},
            .needs_ecn = true,
            .needs_acks = true,
            .window = Window::kScaled};
}

}  // namespace ronic::cc
