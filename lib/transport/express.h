// The common cases of a plain RC connection, each in one short pass: first transmissions of SENDs
// and WRITEs from one mapped buffer, and the WRITE packet that is expected next. It is TCP's header
// prediction (Jacobson, 1990), applied to both ends.
//
// Each tests all that it relies on before it changes anything, and leaves whatever else it meets,
// every error included, to the general roles. Frames, memory and completions are the same either
// way.
#pragma once

#include "transport/turn.h"
#include "wire/frame.h"

namespace ronic::transport::express {

// Sends from the cursor until the turn ends, or a WQE or a window needs the requester.
void send(Core& core, QueuePair& qp, Turn& turn);

// Whether it has dealt with the frame.
bool receive(Core& core, QueuePair& qp, const wire::Frame& frame);

}  // namespace ronic::transport::express
