// Which changes ibv_modify_qp may make to each type of QP.
#pragma once

#include "hostif/commands.h"
#include "hostif/wqe.h"

namespace ronic::transport {

// The attributes after the change. Throws EINVAL for one that the specification does not allow.
hostif::QpAttributes checked_change(ibv_qp_type type, const hostif::QpAttributes& current,
                                    const hostif::ModifyQp& change);

}  // namespace ronic::transport
