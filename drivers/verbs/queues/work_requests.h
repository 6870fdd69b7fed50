// The ibv_wr_* calls, which build sends in place between ibv_wr_start and ibv_wr_complete.
#pragma once

#include <infiniband/verbs.h>

namespace ronic::verbs {

// Puts our functions in the place of those that the provider chose from the program's
// send_ops_flags. Throws EOPNOTSUPP if we lack one.
void take_over_work_requests(ibv_qp_ex& qp);

}  // namespace ronic::verbs
