// A way of marking as a plugin: every frame that leaves a long queue behind it is marked.
#include "plugin/plugin.h"

namespace {

using namespace ronic;
using namespace ronic::fabric;

constexpr const char* kName = "threshold";
constexpr Parameter kQueueKb = {"queue_kb", 100, 0, 1e6};

class Threshold final : public Marker {
public:
    explicit Threshold(double bytes) : bytes_(static_cast<uint64_t>(bytes)) {}

    Mark on_departure(uint8_t /*priority*/, uint64_t queued_bytes, Instant /*now*/) override {
        return queued_bytes > bytes_ ? Mark::kCongested : Mark::kNone;
    }

private:
    uint64_t bytes_;
};

std::unique_ptr<Marker> make_threshold(const PortSetup& setup) {
    return std::make_unique<Threshold>(setup.config.value_of(kName, kQueueKb) * std::kilo::num);
}

}  // namespace

RONIC_PLUGIN(MarkerKind{.name = kName, .make = make_threshold, .parameters = {kQueueKb}})
