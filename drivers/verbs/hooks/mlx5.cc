// Answers a question that perftest puts to libmlx5 whenever a NIC has a ConnectX's part id.

#include <infiniband/mlx5dv.h>

#include <cerrno>

#include "drivers/verbs/hooks/libc.h"

namespace ronic::verbs {
namespace {

// MLX5DV_CONTEXT_MASK_OOO_RECV_WRS, which older headers lack.
constexpr uint64_t kReceivesOutOfOrder = 1 << 16;

}  // namespace

// perftest 25 gives up if this fails, so it is told that the NIC lacks the feature. Any other
// caller learns, as it would from libmlx5, that this is no device of that driver.
RONIC_HOOK(mlx5dv_query_device,
           int hook_mlx5dv_query_device(ibv_context* /*context*/, mlx5dv_context* attributes)) {
    if (attributes->comp_mask != kReceivesOutOfOrder) {
        return EOPNOTSUPP;
    }
    attributes->flags = 0;
    attributes->comp_mask = 0;
    return 0;
}

}  // namespace ronic::verbs
