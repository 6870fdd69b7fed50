// The uverbs commands that the library answers. A failure throws its errno value.
#pragma once

#include "drivers/verbs/commands/call.h"
#include "drivers/verbs/context.h"

namespace ronic::verbs {

// device.cc
void get_context(Context& context, const Call& call);
void query_device(Context& context, const Call& call);
void query_device_extended(Context& context, const Call& call);
void query_port(Context& context, const Call& call);

// memory.cc
void allocate_pd(Context& context, const Call& call);
void free_pd(Context& context, const Call& call);
void register_mr(Context& context, const Call& call);
void deregister_mr(Context& context, const Call& call);

// cq.cc
void create_channel(Context& context, const Call& call);
void create_cq(Context& context, const Call& call);
void destroy_cq(Context& context, const Call& call);

// qp.cc
void create_qp(Context& context, const Call& call);
void create_qp_extended(Context& context, const Call& call);
void modify_qp(Context& context, const Call& call);
void query_qp(Context& context, const Call& call);
void destroy_qp(Context& context, const Call& call);

}  // namespace ronic::verbs
