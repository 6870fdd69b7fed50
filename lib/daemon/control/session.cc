#include "daemon/control/session.h"

#include <fmt/core.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <fstream>
#include <system_error>

#include "base/timespec.h"
#include "daemon/control/charged_space.h"
#include "daemon/control/event_pipe.h"
#include "daemon/control/permissions.h"
#include "daemon/control/resources.h"
#include "nic/objects/context.h"
#include "nic/shards/shards.h"

namespace ronic::control {

using namespace host;

struct Session::Device {
    // Its own four, and those by which the address space reaches the program.
    static constexpr uint64_t kDescriptors = 7;

    Device(nic::Nic& on, std::unique_ptr<memory::AddressSpace> memory, uint64_t doorbell_offset,
           const transport::Owner& owner, const std::shared_ptr<nic::Account>& account,
           Activity* activity)
        : nic(on),
          descriptors(account, nic::Quota::kDescriptors, kDescriptors),
          space(std::move(memory), account),
          async_events(EventPipe::Kind::kAsync, room_for_events.get(), activity),
          context(nic, space, async_events, doorbell_offset, owner, account) {
        nic.shards().watch(wake.get());
    }
    ~Device() { nic.shards().unwatch(wake.get()); }

    nic::Nic& nic;
    nic::Charge descriptors;
    ChargedSpace space;
    Descriptor wake = make_event_descriptor();
    Descriptor room_for_events{checked(epoll_create1(EPOLL_CLOEXEC), "epoll_create1")};
    EventPipe async_events;
    nic::Context context;
};

namespace {

// A session's socket and pidfd; the two ends of a channel.
constexpr uint64_t kDescriptorPair = 2;

// A CQ can keep it after its handle has gone.
struct CompletionChannel {
    CompletionChannel(nic::Charge charge, int room, Activity* activity)
        : descriptors(std::move(charge)), pipe(EventPipe::Kind::kCompletion, room, activity) {}

    nic::Charge descriptors;
    EventPipe pipe;
};

// Runs the request if it is one of `Requests`.
template <typename Request, typename... Others>
Message execute_any(nic::Context& context, const Message& request) {
    if (request.code == static_cast<uint32_t>(Request::kCommand)) {
        if constexpr (std::is_same_v<typename Request::Reply, Done>) {
            context.execute(request.as<Request>());
            return {.body = encode(Done{})};
        } else {
            return {.body = encode(context.execute(request.as<Request>()))};
        }
    }
    if constexpr (sizeof...(Others) != 0) {
        return execute_any<Others...>(context, request);
    }
    throw_error(EOPNOTSUPP, "unknown command");
}

// A program can still take apart what it has on a dead NIC, and look at it.
bool needs_living_nic(const Message& request) {
    const auto command = static_cast<Command>(request.code);
    if (command != Command::kModifyQp) {
        return command == Command::kCreateCq || command == Command::kCreateQp ||
               command == Command::kCreateSrq;
    }
    const auto change = request.as<ModifyQp>();
    return (change.mask & IBV_QP_STATE) == 0 ||
           (change.attributes.state != IBV_QPS_ERR && change.attributes.state != IBV_QPS_RESET);
}

PrepareOnDemand::Reply prepare_on_demand(memory::AddressSpace& space, Message& request) {
    if (!request.descriptors.empty() && space.needs_agent()) {
        space.add_agent(std::move(request.descriptors[0]));
    }
    return {static_cast<uint8_t>(space.needs_agent())};
}

// A program chooses its own name, which will be printed on someone's terminal.
transport::Owner owner_of(pid_t pid) {
    std::string name;
    std::getline(std::ifstream("/proc/" + std::to_string(pid) + "/comm"), name);
    std::ranges::replace_if(
        name, [](unsigned char letter) { return std::isprint(letter) == 0; }, '?');
    return {name.empty() ? "?" : name, static_cast<uint32_t>(pid)};
}

// std::system_error appends the errno's text, which the receiver will append again.
std::string cause_of(const std::system_error& error) {
    const std::string text = error.what();
    return text.substr(0, text.rfind(": " + error.code().message()));
}

}  // namespace

Message refusal_for(const std::runtime_error& error) {
    constexpr size_t kLongestCause = 4096;
    const auto* system = dynamic_cast<const std::system_error*>(&error);
    const std::string cause = system != nullptr ? cause_of(*system) : error.what();
    return {static_cast<uint32_t>(system != nullptr ? system->code().value() : EINVAL),
            cause.substr(0, kLongestCause)};
}

Session::Session(const Socket& socket, const Services& services, Client client)
    : socket_(socket),
      services_(services),
      client_(std::move(client)),
      descriptors_(client_.account, nic::Quota::kDescriptors, kDescriptorPair),
      process_(static_cast<int>(syscall(SYS_pidfd_open, client_.pid, 0))) {
    // The process that connected has ended, so its pid may come to name a stranger.
    if (!process_.valid() && errno == ESRCH) {
        client_.pid = 0;
    }
}

Session::~Session() = default;

void Session::run() {
    while (wait_for_request()) {
        std::optional<Message> request = socket_.receive();
        if (!request) {
            return;
        }
        answer(*request);
    }
}

// Meanwhile it keeps the pipes of events full.
bool Session::wait_for_request() const {
    enum : uint8_t { kRequest, kEnded, kRoom };
    const int room = device_ ? device_->room_for_events.get() : -1;
    std::array<pollfd, 3> watched = {
        {{socket_.fd(), POLLIN}, {process_.get(), POLLIN}, {room, POLLIN}}};
    while (watched[kRequest].revents == 0 && watched[kEnded].revents == 0) {
        await(services_.activity, watched);
        if (watched[kRoom].revents != 0) {
            EventPipe::refill_from(room);
        }
    }
    return watched[kEnded].revents == 0;
}

void Session::answer(Message& request) {
    Message reply;
    try {
        if (static_cast<Command>(request.code) == Command::kShell) {
            send_shell_reply(socket_, run_shell(request));
            return;
        }
        reply = dispatch(request);
    } catch (const nic::QuotaExceeded& error) {
        reply = refusal_for(error);
        log_once(error);
    } catch (const std::runtime_error& error) {
        reply = refusal_for(error);
    } catch (const std::bad_alloc&) {
        reply = {ENOMEM, "the daemon is out of memory"};
    }
    std::vector<int> descriptors;
    descriptors.reserve(reply.descriptors.size());
    for (const Descriptor& descriptor : reply.descriptors) {
        descriptors.push_back(descriptor.get());
    }
    socket_.send(reply.code, reply.body, descriptors);
}

// The program sees only ENOMEM.
void Session::log_once(const nic::QuotaExceeded& refusal) {
    if (!std::exchange(logged_quota_, true) && services_.log) {
        services_.log(fmt::format("refused {} (pid {}, user {}): {}", owner_of(client_.pid).name,
                                  client_.pid, client_.uid, refusal_for(refusal).body));
    }
}

ShellReply Session::run_shell(const Message& request) const {
    require(!services_.for_guests, EPERM, "only the daemon's main socket has a shell");
    const Asker asker{.is_owner = is_owner(client_.uid),
                      .pause = [this](Nanos duration) { return pause(duration); }};
    return services_.run_shell(decode_shell_request(request), asker);
}

// A daemon that is stopping shuts the socket down.
Nanos Session::pause(Nanos duration) const {
    const Instant start = std::chrono::steady_clock::now();
    const timespec timeout = to_timespec(duration);
    pollfd closed{socket_.fd(), POLLRDHUP};
    await(services_.activity, {&closed, 1}, &timeout);
    require(closed.revents == 0, ECANCELED, "the command was abandoned");
    return std::chrono::steady_clock::now() - start;
}

Message Session::dispatch(Message& request) {
    const auto command = static_cast<Command>(request.code);
    if (request.code >= kFirstAdminCommand) {
        return administer(request);
    }
    if (command >= Command::kFirstCmCommand) {
        if (!cm_channel_) {
            descriptors_.add(kDescriptorPair);
            cm_channel_ =
                open_cm_channel(services_.cm.client(services_.nics, client_.account, client_.pid),
                                services_.activity);
        }
        return cm_channel_(request);
    }
    if (command == Command::kOpenContext) {
        return open_context(request);
    }
    if (command == Command::kReportBug) {
        services_.bugs->add(client_.pid, request.body);
        return {.body = encode(Done{})};
    }
    if (command == Command::kCountBugs) {
        return count_bugs();
    }
    require(device_ != nullptr, EPROTO, "no context is open");
    require(!device_->nic.pipeline().outages().nic_is_dead() || !needs_living_nic(request), EIO,
            "the NIC has died");
    if (command == Command::kCreateChannel) {
        return create_channel();
    }
    if (command == Command::kOpenXrcd) {
        request.descriptors.resize(1);
        return {.body = encode(device_->context.open_xrcd(request.as<OpenXrcd>(),
                                                          std::move(request.descriptors[0])))};
    }
    if (command == Command::kRegisterMr) {
        const auto wanted = request.as<RegisterMr>();
        return {.body = encode(device_->context.execute(wanted, request.descriptors))};
    }
    if (command == Command::kPrepareOnDemand) {
        return {.body = encode(prepare_on_demand(device_->space, request))};
    }
    return execute_any<QueryDevice, MapArena, AllocPd, FreePd, MoveMr, CopyMr, DeregisterMr,
                       DestroyChannel, CreateCq, DestroyCq, CreateQp, ModifyQp, QueryQp, DestroyQp,
                       OpenQp, ResizeCq, ModerateCq, AllocMw, FreeMw, CreateAh, DestroyAh,
                       CreateSrq, ResizeSrq, ArmSrq, QuerySrq, DestroySrq, CloseXrcd,
                       AttachMulticast, DetachMulticast>(device_->context, request);
}

Message Session::administer(const Message& request) const {
    const auto command = static_cast<Command>(request.code);
    if (command == FindHost::kCommand) {
        require(services_.find_host != nullptr, EPERM, "only the daemon's main socket has hosts");
        return {.body = services_.find_host(request.as<FindHost>().number)};
    }
    if (command == kRefreshCounters && services_.refresh_counters) {
        services_.refresh_counters(request.body);
        return {};
    }
    if (command == CountResources::kCommand) {
        return count_resources(services_, request.as<CountResources>());
    }
    require(command == ListResources::kCommand, EOPNOTSUPP, "unknown command");
    // Keys, QP numbers and PSNs are what keeps one client from another.
    require(is_owner(client_.uid) && !services_.for_guests, EPERM,
            "only the daemon's user and root may list objects");
    return list_resources(services_, request.as<ListResources>());
}

Message Session::open_context(Message& request) {
    require(request.body.size() == sizeof(OpenContext) &&
                request.as<OpenContext>().version == kProtocolVersion,
            EPROTO, "the library and the daemon are of different versions; restart the daemon");
    const auto wanted = request.as<OpenContext>();
    require(device_ == nullptr, EPROTO, "a context is open already");
    require(wanted.device < services_.nics.size(), ENODEV, "the daemon has no such device");
    request.descriptors.resize(2);
    // A stranger's process is reached only through the descriptor that it sent, which cannot follow
    // it into a setuid program, or come to name another process, as a pid could.
    const bool is_own = client_.uid == geteuid() && !services_.for_guests;
    Process process{is_own ? client_.pid : 0, client_.uid, wanted.guard_address,
                    std::move(request.descriptors[0]), std::move(request.descriptors[1])};
    nic::Nic& nic = *services_.nics[wanted.device];
    transport::Owner owner = owner_of(client_.pid);
    if (services_.activity != nullptr) {
        owner.pid = services_.activity->admit(client_.pid, nic);
    }
    device_ = std::make_unique<Device>(nic, services_.open_address_space(std::move(process)),
                                       wanted.doorbell_offset, owner, client_.account,
                                       services_.activity);
    device_->context.start_handles_at(wanted.first_handle);

    OpenContext::Reply opened{.direct_memory = static_cast<uint8_t>(nic.config().direct_memory),
                              .strict = nic.config().strict,
                              .bugs = nic.config().bugs};
    nic.config().name.copy(opened.nic_name.data(), opened.nic_name.size() - 1);
    Message reply{.body = encode(opened)};
    reply.descriptors.emplace_back(checked(dup(device_->wake.get()), "dup"));
    reply.descriptors.push_back(device_->async_events.open_for_program());
    return reply;
}

Message Session::count_bugs() {
    if (!watched_run_) {
        watched_run_ = services_.bugs->watch(client_.pid);
    }
    CountBugs::Reply reply = services_.bugs->count(*watched_run_);
    reply.fails_runs = std::ranges::any_of(services_.nics, [](const nic::Nic* nic) {
        return nic->config().bugs.mode == BugChecks::Mode::kFail;
    });
    return {.body = encode(reply)};
}

Message Session::create_channel() {
    const auto channel = std::make_shared<CompletionChannel>(
        nic::Charge(client_.account, nic::Quota::kDescriptors, kDescriptorPair),
        device_->room_for_events.get(), services_.activity);
    const std::shared_ptr<EventPipe> pipe(channel, &channel->pipe);
    Message reply;
    reply.descriptors.push_back(pipe->open_for_program());
    reply.body = encode(device_->context.add_channel(pipe));
    return reply;
}

}  // namespace ronic::control
