// The daemon's side of one descriptor of /dev/infiniband/rdma_cm.
#include "daemon/control/cm/abi.h"
#include "daemon/control/cm/addressing.h"

namespace ronic::control {
namespace {

using host::Message;

// Older versions of librdmacm send a structure without its newer fields, which are then zero.
template <typename Request>
Request read_request(const Message& message) {
    Request request{};
    std::memcpy(static_cast<void*>(&request), message.body.data(),
                std::min(sizeof request, message.body.size()));
    size_t needed = sizeof request;
    if constexpr (requires { request.ece; }) {
        needed = offsetof(Request, ece);
    }
    require(message.body.size() >= needed, EINVAL, "the command is too short");
    return request;
}

uint8_t qp_type_of(const rdma_ucm_create_id& request) {
    const uint8_t asked = request.qp_type;
    switch (request.ps) {
        case RDMA_PS_TCP:
            return IBV_QPT_RC;
        case RDMA_PS_UDP:
        case RDMA_PS_IPOIB:
            return IBV_QPT_UD;
        case RDMA_PS_IB:
            require(asked == IBV_QPT_RC || asked == IBV_QPT_UC || asked == IBV_QPT_UD ||
                        asked == IBV_QPT_XRC_SEND || asked == IBV_QPT_XRC_RECV,
                    EINVAL, "rdma_cm does not connect QPs of that type");
            return asked;
        default:
            throw_error(EINVAL, "no such port space");
    }
}

// librdmacm tries to bind to an AF_IB address when it starts, and the refusal tells it to use the
// commands that take only IP addresses. Until then its other threads use those that take any.
sockaddr_in6 ip_address_in(const __kernel_sockaddr_storage& any) {
    sockaddr_in6 address{};
    std::memcpy(&address, &any, sizeof address);
    require(address.sin6_family != AF_IB, EOPNOTSUPP, "AF_IB addresses are not supported");
    return address;
}

void bind_any_address(CmId& id, const rdma_ucm_bind& request) {
    bind_address(id, {.addr = ip_address_in(request.addr)});
}

void resolve_any_address(CmId& id, const rdma_ucm_resolve_addr& request) {
    resolve_address(
        id, {.src_addr = request.src_size != 0 ? ip_address_in(request.src_addr) : sockaddr_in6{},
             .dst_addr = ip_address_in(request.dst_addr),
             .timeout_ms = request.timeout_ms});
}

rdma_ucm_create_id_resp join_any_group(CmId& id, const rdma_ucm_join_mcast& request) {
    return join_group(id, {.uid = request.uid, .addr = ip_address_in(request.addr)});
}

rdma_ucm_query_route_resp query_route(CmId& id, const rdma_ucm_query& /*request*/) {
    return describe_route(id);
}

void write_event(CmId& id, const WrittenCmEvent& request) {
    const CmEventType type{request.event};
    require(type == CmEventType::kUser || type == CmEventType::kInternal, EINVAL,
            "a program may not write that event");
    id.channel->require_room();
    require(id.cookie != 0, EINVAL, "the id has not been accepted");
    CmEvent event(id, type, request.status);
    std::memcpy(&event.response.param, &request.argument, sizeof request.argument);
    id.channel->post(event);
}

Message reply_from(const auto& command) {
    if constexpr (std::is_void_v<decltype(command())>) {
        command();
        return {};
    } else {
        return {.body = host::encode(command())};
    }
}

// Each in a turn of its own, in which the NIC can send what the last one queued.
void release(const std::vector<Orphan>& orphans) {
    for (const Orphan& orphan : orphans) {
        orphan.device->run([&](cm::Manager& manager, Instant now) {
            manager.with(orphan.connection, now, &cm::Connection::release);
        });
    }
}

class Commands {
public:
    Commands(std::shared_ptr<const CmClient> client, Activity* activity)
        : client_(std::move(client)), events_(activity) {}

    ~Commands() {
        std::vector<Orphan> orphans;
        {
            const auto lock = tables_.lock();
            while (!events_.ids().empty()) {
                tables_.remove_id(own(*events_.ids().begin()), orphans);
            }
        }
        release(orphans);
    }

    Message execute(const Message& message) {
        static const std::map<uint32_t, Handler> handlers = {
            {RDMA_USER_CM_CMD_CREATE_ID, handler(&Commands::create_id)},
            {RDMA_USER_CM_CMD_DESTROY_ID, handler(&Commands::destroy_id)},
            {RDMA_USER_CM_CMD_MIGRATE_ID, &Commands::migrate_id},
            {RDMA_USER_CM_CMD_GET_EVENT, handler(&Commands::get_event)},
            {RDMA_USER_CM_CMD_SET_OPTION, handler(set_option)},
            {RDMA_USER_CM_CMD_BIND_IP, handler(bind_address)},
            {RDMA_USER_CM_CMD_BIND, handler(bind_any_address)},
            {RDMA_USER_CM_CMD_LISTEN, handler(listen_for_requests)},
            {RDMA_USER_CM_CMD_RESOLVE_IP, handler(resolve_address)},
            {RDMA_USER_CM_CMD_RESOLVE_ADDR, handler(resolve_any_address)},
            {RDMA_USER_CM_CMD_RESOLVE_ROUTE, handler(resolve_route)},
            {RDMA_USER_CM_CMD_QUERY_ROUTE, handler(query_route)},
            {RDMA_USER_CM_CMD_QUERY, &Commands::query},
            {RDMA_USER_CM_CMD_INIT_QP_ATTR, handler(&Commands::query_qp_attributes)},
            {RDMA_USER_CM_CMD_CONNECT, handler(&Commands::connect)},
            {RDMA_USER_CM_CMD_ACCEPT, handler(&Commands::accept)},
            {RDMA_USER_CM_CMD_REJECT, handler(&Commands::reject)},
            {RDMA_USER_CM_CMD_NOTIFY, handler(&Commands::notify)},
            {RDMA_USER_CM_CMD_DISCONNECT, handler(&Commands::disconnect)},
            {RDMA_USER_CM_CMD_JOIN_IP_MCAST, handler(join_group)},
            {RDMA_USER_CM_CMD_JOIN_MCAST, handler(join_any_group)},
            {RDMA_USER_CM_CMD_LEAVE_MCAST, handler(&Commands::leave)},
            {kWriteCmEvent, handler(write_event)},
        };
        const auto first = static_cast<uint32_t>(host::cm_command(0));
        if (message.code < first) {
            return open(message);
        }
        const auto found = handlers.find(message.code - first);
        require(found != handlers.end(), EOPNOTSUPP, "the command is not supported");
        return found->second(*this, message);
    }

private:
    using Handler = std::function<Message(Commands&, const Message&)>;

    template <typename Response, typename Request>
    static Handler handler(Response (Commands::*command)(const Request&)) {
        return [command](Commands& self, const Message& message) {
            return reply_from([&] { return (self.*command)(read_request<Request>(message)); });
        };
    }

    // For a command that needs only the id that its request names. It runs under the lock.
    template <typename Response, typename Request>
    static Handler handler(Response (*command)(CmId&, const Request&)) {
        return [command](Commands& self, const Message& message) {
            const auto request = read_request<Request>(message);
            const auto lock = self.tables_.lock();
            return reply_from([&] { return command(self.own(request.id), request); });
        };
    }

    // Under the lock.
    CmId& own(uint32_t handle) {
        CmId& id = *tables_.id(handle);
        require(id.channel == &events_, EINVAL, "the id belongs to another channel");
        return id;
    }

    // Runs `action` on the thread of the id's connection manager, under the lock.
    void at_manager(uint32_t handle,
                    const std::function<void(CmId&, cm::Manager&, Instant)>& action) {
        auto lock = tables_.lock();
        CmDevice* device = own(handle).local.device;
        lock.unlock();
        require(device != nullptr, EINVAL, "the id has no device yet");
        device->run([&](cm::Manager& manager, Instant now) {
            const auto held = tables_.lock();
            action(own(handle), manager, now);
        });
    }

    void at_connection(uint32_t handle, const std::function<void(CmId&, cm::Connection&)>& action) {
        at_manager(handle, [&](CmId& id, cm::Manager& manager, Instant now) {
            require(id.connection.has_value(), EINVAL, "the id has no connection");
            manager.with(*id.connection, now,
                         [&](cm::Connection& connection) { action(id, connection); });
        });
    }

    Message open(const Message& message) const {
        require(message.as<host::OpenCmChannel>().version == host::kProtocolVersion, EPROTO,
                "the library and the daemon are of different versions; restart the daemon");
        Message reply;
        reply.descriptors.push_back(events_.open_for_program());
        return reply;
    }

    rdma_ucm_create_id_resp create_id(const rdma_ucm_create_id& request) {
        const auto lock = tables_.lock();
        CmId& id = tables_.add_id(client_, request.ps, qp_type_of(request));
        id.cookie = request.uid;
        CmTables::move_id(id, events_);
        return {id.handle};
    }

    rdma_ucm_destroy_id_resp destroy_id(const rdma_ucm_destroy_id& request) {
        std::vector<Orphan> orphans;
        auto lock = tables_.lock();
        CmId& id = own(request.id);
        const uint32_t events_read = id.events_read;
        tables_.remove_id(id, orphans);
        lock.unlock();
        release(orphans);
        return {events_read};
    }

    Message migrate_id(const Message& message) {
        const auto lock = tables_.lock();
        CmId& id = *tables_.id(read_request<rdma_ucm_migrate_id>(message).id);
        require(message.descriptors.size() == 1 && id.channel != nullptr &&
                    id.channel->is_behind(message.descriptors[0]),
                EINVAL, "the id is not on that channel");
        require(id.client->devices == client_->devices, EINVAL, "the channel has other NICs");
        CmTables::move_id(id, events_);
        return {.body = host::encode(rdma_ucm_migrate_resp{id.events_read})};
    }

    rdma_ucm_event_resp get_event(const rdma_ucm_get_event& /*request*/) {
        const auto lock = tables_.lock();
        const CmEvent event = events_.take();
        ++event.id->events_read;
        if (event.membership != 0) {
            ++event.id->memberships.at(event.membership);
        }
        if (event.is_request()) {
            CmTables::move_id(*tables_.id(event.response.id), events_);
        }
        return event.response;
    }

    Message query(const Message& message) {
        const auto request = read_request<rdma_ucm_query>(message);
        const auto lock = tables_.lock();
        return {.body = answer_query(describe_route(own(request.id)), request.option)};
    }

    ib_uverbs_qp_attr query_qp_attributes(const rdma_ucm_init_qp_attr& request) {
        ib_uverbs_qp_attr attributes{};
        at_manager(request.id, [&](CmId& id, cm::Manager& manager, Instant now) {
            if (!id.connection) {
                attributes = qp_attributes(id, nullptr, request.qp_state);
                return;
            }
            manager.with(*id.connection, now, [&](const cm::Connection& connection) {
                attributes = qp_attributes(id, &connection, request.qp_state);
            });
        });
        return attributes;
    }

    void connect(const rdma_ucm_connect& request) {
        require(request.conn_param.valid != 0, EINVAL, "the connection has no parameters");
        at_manager(request.id, [&](CmId& id, cm::Manager& manager, Instant now) {
            require(id.stage == CmId::Stage::kRouteResolved, EINVAL, "the id has no fresh route");
            const wire::Path& path = id.route.path;
            require(!path.destination.is_multicast(), EINVAL, "a group cannot be connected to");
            cm::Offer offer = offer_from(request.conn_param, request.ece);
            offer.private_data =
                cm::IpHeader{id.source.port, path.source, path.destination}.followed_by(
                    offer.private_data);
            const cm::Service service{id.port_space, id.destination.port};
            id.local.device->follow(
                manager.connect({id.transport(), service.id(), id.route}, offer, now), id);
        });
    }

    // Without parameters, it is the active end's answer to a reply.
    void accept(const rdma_ucm_accept& request) {
        at_connection(request.id, [&](CmId& id, cm::Connection& connection) {
            if (request.conn_param.valid == 0) {
                connection.confirm();
                return;
            }
            connection.accept(offer_from(request.conn_param, request.ece));
            id.cookie = request.uid;
        });
    }

    void reject(const rdma_ucm_reject& request) {
        const cm::RejectReason reason =
            request.reason == 0 ? cm::RejectReason::kConsumer : cm::RejectReason{request.reason};
        require(reason == cm::RejectReason::kConsumer || reason == cm::RejectReason::kVendorOption,
                EINVAL, "a program may not give that reason");
        at_connection(request.id, [&](CmId& /*id*/, cm::Connection& connection) {
            connection.reject(
                reason, std::as_bytes(std::span(request.private_data, request.private_data_len)));
        });
    }

    void notify(const rdma_ucm_notify& request) {
        require(request.event == IBV_EVENT_COMM_EST, EINVAL, "the event means nothing to the CM");
        at_connection(request.id, [&](CmId& id, cm::Connection& connection) {
            connection.establish();
            events_.post({id, CmEventType::kEstablished});
        });
    }

    void disconnect(const rdma_ucm_disconnect& request) {
        at_connection(request.id,
                      [](CmId& /*id*/, cm::Connection& connection) { connection.disconnect(); });
    }

    rdma_ucm_destroy_id_resp leave(const rdma_ucm_destroy_id& request) {
        const auto lock = tables_.lock();
        const uint32_t events_read =
            own(tables_.member(request.id).handle).memberships.at(request.id);
        tables_.remove_membership(request.id);
        return {events_read};
    }

    std::shared_ptr<const CmClient> client_;
    CmTables& tables_ = client_->service.tables();
    CmEvents events_;
};

}  // namespace

CmChannel open_cm_channel(std::shared_ptr<const CmClient> client, Activity* activity) {
    return std::bind_front(&Commands::execute,
                           std::make_shared<Commands>(std::move(client), activity));
}

}  // namespace ronic::control
