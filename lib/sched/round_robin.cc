// Every QP takes its turn, whatever its priority.
#include "sched/policy.h"

namespace ronic::sched {
namespace {

class RoundRobin final : public Policy {
public:
    void add(Flow& flow) override { ready_.push_back(flow); }
    void remove(Flow& flow) override { List<Flow>::remove(flow); }
    Flow* pick(Instant /*now*/) override { return ready_.empty() ? nullptr : &ready_.pop_front(); }

private:
    List<Flow> ready_;
};

}  // namespace

std::unique_ptr<Policy> make_round_robin(const Config& /*config*/) {
    return std::make_unique<RoundRobin>();
}

}  // namespace ronic::sched
