#include "nic/drain.h"

#include "nic/shards/shards.h"

namespace ronic::nic {

void close_doorbells(const Nic& nic) {
    nic.shards().at_doorbells([](DoorbellStage& stage) { stage.close(); });
}

size_t unfinished_qps(const Nic& nic) {
    size_t count = 0;
    nic.shards().at_doorbells([&](DoorbellStage& stage) { count += stage.unfinished_queues(); });
    return count;
}

}  // namespace ronic::nic
