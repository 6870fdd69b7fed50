// One threshold for every queue, whatever the others hold.
#include "fabric/policies.h"

namespace ronic::fabric {
namespace {

class StaticLimit final : public Admission {
public:
    explicit StaticLimit(uint64_t limit) : limit_(limit) {}

    uint64_t pause_above(uint64_t /*free_bytes*/) const override { return limit_; }
    uint64_t drop_above(uint64_t /*free_bytes*/) const override { return limit_; }

private:
    uint64_t limit_;
};

}  // namespace

std::unique_ptr<Admission> make_static_limit(const PortSetup& setup) {
    return std::make_unique<StaticLimit>(setup.config.buffer.limit_bytes);
}

}  // namespace ronic::fabric
