// A congestion controller as a plugin. A round trip in which packets were marked cuts the rate by a
// share, and any other adds a step to it.
#include "cc/rate_controller.h"
#include "plugin/plugin.h"

namespace {

using namespace ronic;
using namespace ronic::cc;

class Aimd final : public RateController {
public:
    explicit Aimd(const Setup& setup)
        : RateController(setup),
          cut_(setup.number("cut")),
          step_(setup.bits_per_second("step_mbps")) {}

    // At the sender.
    void on_ack(const Ack& ack, Instant /*now*/) override {
        marked_ = marked_ || MarkEcho::read(ack).congested != 0;
        if (round_.over(ack)) {
            set_rate(marked_ ? current_rate() * (1 - cut_) : current_rate() + step_);
            round_.restart(ack);
            marked_ = false;
        }
    }

    // At the receiver.
    std::optional<Note> on_data(const Arrival& arrival, Instant /*now*/) override {
        echo_.on_data(arrival);
        return std::nullopt;  // No CNP.
    }

    Note note_for_ack() override { return echo_.note_for_ack(); }

private:
    double cut_;
    double step_;
    bool marked_ = false;
    Round round_;
    MarkEcho echo_;
};

}  // namespace

RONIC_PLUGIN(Kind{.name = "aimd",
                  .make = construct<Aimd>,
                  .parameters = {{"cut", 0.2, 0, 1},
                                 {"step_mbps", 500, 0, kMostMbps},
                                 {"min_rate_mbps", 100, kLeastMbps, kMostMbps}},
                  .needs_ecn = true,
                  .needs_acks = true,
                  .window = Window::kScaled})
