// A constant rate and window for each QP, deaf to the network. Our own design.
#include "base/pacer.h"
#include "cc/controllers.h"

namespace ronic::cc {
namespace {

// A QP is never served at the very instant it asked for, so it may make up this much.
constexpr Nanos kCatchUp = std::chrono::microseconds(10);

class Fixed final : public Controller {
public:
    explicit Fixed(const Config::Fixed& config) : pacer_(config.rate) {
        if (config.window_bytes != 0) {
            allowance_.window_bytes = config.window_bytes;
        }
    }

    BitRate rate() const override { return pacer_.rate(); }

    void on_sent(uint32_t wire_bytes, Instant now) override {
        pacer_.charge(wire_bytes, now - kCatchUp);
        allowance_.not_before = pacer_.free_at();
    }

private:
    Pacer pacer_;
};

}  // namespace

std::unique_ptr<Controller> make_fixed(const Config& config) {
    return std::make_unique<Fixed>(config.fixed);
}

}  // namespace ronic::cc
