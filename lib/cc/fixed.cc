// A constant rate and window for each QP, deaf to the network. Our own design.
#include "base/pacer.h"
#include "cc/kind.h"

namespace ronic::cc {
namespace {

// A QP is never served at the very instant it asked for, so it may make up this much.
constexpr Nanos kCatchUp = std::chrono::microseconds(10);

class Fixed final : public Controller {
public:
    explicit Fixed(const Setup& setup)
        : pacer_(setup.config.fixed.rate),
          cnp_interval_(setup.config.cnp_interval.value_or(kDefaultCnpInterval)) {
        if (setup.config.fixed.window_bytes != 0) {
            allowance_.window_bytes = setup.config.fixed.window_bytes;
        }
    }

    BitRate rate() const override { return pacer_.rate(); }

    void on_sent(const Sent& sent, Instant now) override {
        pacer_.charge(sent.wire_bytes, now - kCatchUp);
        allowance_.not_before = pacer_.free_at();
    }

    // The peer may not be deaf.
    std::optional<Note> on_data(const Arrival& arrival, Instant now) override {
        const bool notify = arrival.mark == Mark::kCongested && cnps_.allows(cnp_interval_, now);
        return notify ? std::optional(Note{}) : std::nullopt;
    }

private:
    Pacer pacer_;
    Nanos cnp_interval_;
    CnpLimit cnps_;
};

}  // namespace

Kind fixed_kind() {
    return {"fixed", construct<Fixed>};
}

}  // namespace ronic::cc
