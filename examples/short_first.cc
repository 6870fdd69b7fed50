// A scheduling policy as a plugin. QPs whose next message is short go first, so enough of them
// starve the rest.
#include "plugin/plugin.h"

namespace {

using namespace ronic;
using namespace ronic::sched;

constexpr const char* kName = "short_first";
constexpr Parameter kShortBytes = Parameter::whole("short_bytes", 4096, 0, UINT32_MAX);

class ShortFirst final : public Policy {
public:
    explicit ShortFirst(const Config& config)
        : short_bytes_(static_cast<uint32_t>(config.value_of(kName, kShortBytes))) {}

    void add(Flow& flow) override {
        (flow.backlog.head.whole_bytes <= short_bytes_ ? short_ : long_).push_back(flow);
    }

    void remove(Flow& flow) override { List<Flow>::remove(flow); }

    Flow* pick(Instant /*now*/) override {
        List<Flow>& flows = short_.empty() ? long_ : short_;
        return flows.empty() ? nullptr : &flows.pop_front();
    }

private:
    uint32_t short_bytes_;
    List<Flow> short_;
    List<Flow> long_;
};

}  // namespace

RONIC_PLUGIN(Kind{.name = kName, .make = construct<ShortFirst>, .parameters = {kShortBytes}})
