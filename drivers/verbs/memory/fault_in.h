// The check that memory can be registered. Unlike pinning, it owes nothing to RLIMIT_MEMLOCK.
#pragma once

#include "drivers/verbs/memory/range.h"

namespace ronic::verbs {

// Makes the pages present. Throws EFAULT if one is unmapped or does not allow the access.
void fault_in(Range pages, bool writable);

}  // namespace ronic::verbs
