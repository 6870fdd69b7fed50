// Runs one end of the byte checker, from agreeing terms with the peer to the summary.
#pragma once

#include "byte_checker/model.h"
#include "byte_checker/options.h"
#include "common/memory.h"

namespace programs {

// Returns only if everything was right. `socket` is connected to the other end.
void run_checker(const Options& options, const char* device_name, Side side,
                 const Descriptor& socket);

}  // namespace programs
