// The QP state machine: which changes ibv_modify_qp may make, and what each does.
#pragma once

#include "transport/core.h"

namespace ronic::transport {

// Throws EINVAL, with nothing changed, for a change that the specification does not allow. `path`
// is read if the mask has IBV_QP_AV. Going to RESET starts the QP's next generation.
void modify_qp(Core& core, QueuePair& qp, const hostif::ModifyQp& change, wire::Path path);

hostif::QpAttributes query_qp(const QueuePair& qp);

// Takes the QP off every list and timer.
void park(QueuePair& qp);

}  // namespace ronic::transport
