#include "test/soak/credit_checker.h"

#include "nic/shards/shards.h"
#include "test/nic/fixture/promise.h"

namespace ronic::soak {
namespace {

// It does not go by the control path, which would wake the stage and so hide a forgotten wake-up.
int64_t credits_of(const nic::Nic& nic, uint32_t shard) {
    const dataplane::Stage& stage = nic.shards()[shard].stage(nic::StageRole::kScheduler);
    return static_cast<const nic::SchedulerStage&>(stage).credits();
}

}  // namespace

void check_credits_in_bounds(const nic::Nic& nic) {
    for (uint32_t shard = 0; shard < nic.shards().size(); ++shard) {
        const int64_t credits = credits_of(nic, shard);
        test::promise(credits >= 0 && credits <= nic.config().scheduler.credits,
                      "a scheduler has between none and all of its credits");
    }
}

void check_credits_returned(const nic::Nic& nic) {
    for (uint32_t shard = 0; shard < nic.shards().size(); ++shard) {
        test::promise(credits_of(nic, shard) == nic.config().scheduler.credits,
                      "an idle scheduler has all its credits back");
    }
}

}  // namespace ronic::soak
