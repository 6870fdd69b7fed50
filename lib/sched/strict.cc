// Strict priority, and round robin among the QPs of one priority.
#include <bit>

#include "sched/class_queues.h"

namespace ronic::sched {
namespace {

class Strict final : public Policy {
public:
    void add(Flow& flow) override { queues_.push(flow); }
    void remove(Flow& flow) override { queues_.remove(flow); }

    Flow* pick(Instant /*now*/) override {
        if (queues_.occupied() == 0) {
            return nullptr;
        }
        return &queues_.pop(std::bit_width(queues_.occupied()) - 1);
    }

private:
    ClassQueues queues_;
};

}  // namespace

std::unique_ptr<Policy> make_strict(const Config& /*config*/) {
    return std::make_unique<Strict>();
}

}  // namespace ronic::sched
