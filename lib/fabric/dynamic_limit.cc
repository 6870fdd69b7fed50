// Dynamic thresholds (Choudhury and Hahne, 1998): a queue may hold a share of what is still free.
// As in HPCC's simulator, a port that is faster than a host's gets more in proportion, up to all.
#include <algorithm>

#include "fabric/policies.h"

namespace ronic::fabric {
namespace {

class DynamicLimit final : public Admission {
public:
    explicit DynamicLimit(const PortSetup& setup)
        : alpha_(setup.config.buffer.alpha), lossy_alpha_(setup.config.buffer.lossy_alpha) {
        const double faster =
            static_cast<double>(setup.cable.rate.bits_per_second) / setup.host_rate.bits_per_second;
        alpha_ = std::clamp(alpha_ * faster, alpha_, std::max(alpha_, 1.0));
    }

    uint64_t pause_above(uint64_t free_bytes) const override {
        return static_cast<int64_t>(alpha_ * static_cast<int64_t>(free_bytes));
    }

    uint64_t drop_above(uint64_t free_bytes) const override {
        return static_cast<int64_t>(lossy_alpha_ * static_cast<int64_t>(free_bytes));
    }

private:
    double alpha_;
    double lossy_alpha_;
};

}  // namespace

std::unique_ptr<Admission> make_dynamic_limit(const PortSetup& setup) {
    return std::make_unique<DynamicLimit>(setup);
}

}  // namespace ronic::fabric
