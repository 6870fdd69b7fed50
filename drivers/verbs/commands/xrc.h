// XRC domains and receiving QPs. The provider knows neither, so the library makes their objects.
#pragma once

#include <infiniband/verbs.h>

namespace ronic::verbs {

// As ibv_create_qp_ex, for IBV_QPT_XRC_RECV.
ibv_qp* create_xrc_receiver(ibv_context& verbs, ibv_qp_init_attr_ex& attributes);

// Adds ibv_open_xrcd, ibv_close_xrcd and ibv_open_qp.
void take_over_xrc(verbs_context& verbs);

}  // namespace ronic::verbs
