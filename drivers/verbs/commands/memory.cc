#include <system_error>

#include "drivers/verbs/commands/handlers.h"

namespace ronic::verbs {
namespace {

constexpr uint32_t kWritingAccess =
    IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC;

// Nothing if the daemon has no room for the direct extents.
std::optional<hostif::RegisterMr::Reply> try_register(Context& context, hostif::RegisterMr request,
                                                      bool direct) {
    auto registration = std::make_unique<Registration>(
        context.registry(), Range{request.address, request.address + request.length},
        Registration::Terms{.writable = (request.access & kWritingAccess) != 0, .direct = direct});
    std::ranges::copy(registration->extents(), request.extents.begin());
    request.extent_count = registration->extents().size();
    try {
        const auto reply = context.connection().call(request);
        context.regions().add(reply.handle, std::move(registration));
        return reply;
    } catch (const std::system_error& error) {
        if (error.code().value() != ENOMEM || request.extent_count == 0) {
            throw;
        }
        return std::nullopt;
    }
}

}  // namespace

void allocate_pd(Context& context, const Call& call) {
    call.respond(ib_uverbs_alloc_pd_resp{context.connection().call(hostif::AllocPd{}).handle});
}

void free_pd(Context& context, const Call& call) {
    context.connection().call(hostif::FreePd{call.request<ib_uverbs_dealloc_pd>().pd_handle});
}

void register_mr(Context& context, const Call& call) {
    const auto asked = call.request<ib_uverbs_reg_mr>();
    require((asked.access_flags & IBV_ACCESS_ON_DEMAND) == 0, EOPNOTSUPP,
            "on-demand paging is not supported");
    require(asked.length <= hostif::kMaxMrBytes, EINVAL, "the region is too large");
    const hostif::RegisterMr request{.pd = asked.pd_handle,
                                     .access = asked.access_flags,
                                     .address = asked.start,
                                     .length = asked.length,
                                     .iova = asked.hca_va};
    auto reply = try_register(context, request, context.connection().allows_direct_memory());
    if (!reply) {
        reply = try_register(context, request, false);
    }
    call.respond(
        ib_uverbs_reg_mr_resp{.mr_handle = reply->handle, .lkey = reply->key, .rkey = reply->key});
}

void deregister_mr(Context& context, const Call& call) {
    const uint32_t handle = call.request<ib_uverbs_dereg_mr>().mr_handle;
    context.connection().call(hostif::DeregisterMr{handle});
    context.regions().erase(handle);
}

}  // namespace ronic::verbs
