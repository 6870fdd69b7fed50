// rdma_cm for one daemon: its tables, a connection manager for each NIC, and the choice among them.
#pragma once

#include <deque>
#include <span>

#include "base/random.h"
#include "daemon/control/cm/device.h"
#include "daemon/control/cm/lookups.h"
#include "host/socket.h"

namespace ronic::control {

class Activity;

// The client's NIC that has the address, if any.
std::optional<LocalEnd> owner_of(const CmClient& client, const SocketAddress& address);

// Where an id with no source address reaches `destination` from, if it can.
std::optional<LocalEnd> source_for(const CmClient& client, const wire::IpAddress& destination);

// It runs any command of host/cm_commands.h. Requests are untrusted; a refusal throws. Its ids are
// destroyed with it, which disconnects or rejects their peers.
using CmChannel = std::function<host::Message(const host::Message& request)>;
CmChannel open_cm_channel(std::shared_ptr<const CmClient> client, Activity* activity);

class CmService {
public:
    // Only the virtual clock gives a seed, since peers remember the ids of a daemon that has been
    // restarted.
    explicit CmService(std::span<nic::Nic* const> nics, std::optional<uint64_t> seed = {});

    bool in_virtual_time() const { return seeds_.has_value(); }

    CmTables& tables() { return tables_; }
    Lookups& lookups() { return lookups_; }

    // One that may use those of the NICs, in that order.
    std::shared_ptr<const CmClient> client(std::span<nic::Nic* const> nics,
                                           std::shared_ptr<nic::Account> account, pid_t pid = 0);

    // Those among the counters that also fall.
    static constexpr std::array kGauges = {"cm_connections", "cm_ids", "cm_listeners"};
    void add_counters_to(CounterValues& values, const nic::Nic& nic) const;

private:
    uint64_t draw_seed();

    std::optional<Random> seeds_;
    CmTables tables_;
    std::deque<CmDevice> devices_;
    Lookups lookups_;
};

}  // namespace ronic::control
