#include "transport/sge_list.h"

#include <fmt/core.h>

namespace ronic::transport {

std::string Denied::describe() const {
    return fmt::format("key {:#x} {} ({} bytes at {:#x})", access.key, memory::describe(reason),
                       access.length, access.iova);
}

}  // namespace ronic::transport
