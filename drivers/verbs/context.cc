#include "drivers/verbs/context.h"

#include "drivers/verbs/control_section.h"

namespace ronic::verbs {
namespace {

constexpr uint32_t kWritingAccess =
    IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC;

}  // namespace

Region::Region(Registry& registry, const hostif::RegisterMr& request, bool direct)
    : registration(registry, {request.address, request.address + request.length},
                   {.writable = (request.access & kWritingAccess) != 0, .direct = direct}),
      iova(request.iova),
      access(request.access) {}

Context::Context(std::shared_ptr<Registry> registry, uint32_t device)
    : registry_(std::move(registry)),
      connection_(registry_->pool(), device),
      rings_([this](size_t size) { return add_arena(size); }) {}

// The daemon must have let go of the memory before the members take it back.
Context::~Context() {
    for (const auto& region : regions_) {
        error_of([&] { connection_.call(hostif::DeregisterMr{region.first}); });
    }
    connection_.hang_up();
}

void Context::leave_to_parent() {
    connection_.leave_to_parent();
    for (const SharedPages& arena : arenas_) {
        arena.leave_to_parent();
    }
}

RingAllocator::Arena Context::add_arena(size_t size) {
    std::list<SharedPages> added;
    const SharedPages& arena = added.emplace_back(registry_->pool(), size);
    const hostif::Created created =
        connection_.call(hostif::MapArena{arena.pool_offset(), arena.pages().size()});
    arenas_.splice(arenas_.end(), added);
    return {created.handle, arena.pages()};
}

}  // namespace ronic::verbs
