#include "drivers/verbs/context.h"

#include <poll.h>

#include <climits>

#include "drivers/verbs/control_section.h"

namespace ronic::verbs {
namespace {

// As in the kernel's ib_access_writable().
constexpr uint32_t kWritingAccess = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE |
                                    IBV_ACCESS_REMOTE_ATOMIC | IBV_ACCESS_MW_BIND;

}  // namespace

void drop_unread_events(int pipe) {
    pollfd unread{.fd = pipe, .events = POLLIN};
    std::array<std::byte, PIPE_BUF> records{};
    while (TEMP_FAILURE_RETRY(poll(&unread, 1, 0)) > 0 && (unread.revents & POLLIN) != 0) {
        library.libc.read(pipe, records.data(), records.size());
    }
}

Region::Region(Registry& registry, const hostif::RegisterMr& request, bool direct)
    : registration(registry, {request.address, request.address + request.length},
                   {.writable = (request.access & kWritingAccess) != 0, .direct = direct}),
      iova(request.iova),
      access(request.access) {}

Context::Context(std::shared_ptr<Registry> registry, uint32_t device)
    : registry_(std::move(registry)),
      connection_(registry_->pool(), device),
      async_events_(connection_.take_async_events()),
      rings_([this](size_t size) { return add_arena(size); }) {}

// The daemon must have let go of the memory before the members take it back.
Context::~Context() {
    for (const auto& region : regions_) {
        error_of([&] { release(hostif::DeregisterMr{region.first}); });
    }
    connection_.hang_up();
}

// A daemon that is stopping shuts its sockets first, and may still write to our memory. It closes
// the pipe when it has freed the context.
bool Context::daemon_has_let_go() {
    connection_.check_daemon();
    if (inherited_ || !connection_.lost()) {
        return false;
    }
    pollfd closed{.fd = async_events()};
    TEMP_FAILURE_RETRY(poll(&closed, 1, -1));
    drop_unread_events(async_events());
    return true;
}

void Context::leave_to_parent() {
    inherited_ = true;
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
