// Everything that one program has opened on one NIC. Destroying it frees all of that.
#pragma once

#include "nic/handle_table.h"
#include "nic/qp.h"

namespace ronic::nic {

// One thread at a time uses it. Requests are untrusted; a refusal throws std::system_error with the
// errno value that the kernel would give.
class Context {
public:
    // `space` and `async_events` must outlive it.
    Context(Nic& nic, memory::AddressSpace& space, transport::EventQueue& async_events,
            uint64_t doorbell_offset);
    Context(const Context&) = delete;
    Context& operator=(const Context&) = delete;
    ~Context();

    hostif::QueryDevice::Reply execute(const hostif::QueryDevice& request) const;
    hostif::Created execute(const hostif::MapArena& request);

    hostif::Created execute(const hostif::AllocPd& request);
    hostif::Done execute(const hostif::FreePd& request);
    hostif::RegisterMr::Reply execute(const hostif::RegisterMr& request);
    hostif::Done execute(const hostif::DeregisterMr& request);

    hostif::Created add_channel(std::shared_ptr<transport::EventQueue> channel);
    hostif::Done execute(const hostif::DestroyChannel& request);
    hostif::Created execute(const hostif::CreateCq& request);
    hostif::EventsRead execute(const hostif::DestroyCq& request);

    hostif::CreateQp::Reply execute(const hostif::CreateQp& request);
    hostif::Done execute(const hostif::ModifyQp& request);
    hostif::QpAttributes execute(const hostif::QueryQp& request) const;
    hostif::EventsRead execute(const hostif::DestroyQp& request);

    const Qp& qp(hostif::Handle handle) const { return *qps_.at(handle); }

private:
    struct Arena {
        memory::Mapping memory;
        uint64_t size = 0;
    };

    hostif::DoorbellPage& page() const;
    std::byte* ring_at(const hostif::RingPlace& place, size_t size) const;
    hostif::WorkRing work_ring(const hostif::RingPlace& place,
                               const hostif::WorkRingShape& shape) const;

    Nic& nic_;
    memory::AddressSpace& space_;
    transport::EventQueue& async_events_;
    Inventory::Lease lease_;
    memory::Mapping doorbell_;

    // Each is destroyed before those above it.
    HandleTable<Arena> arenas_;
    HandleTable<Pd> pds_;
    HandleTable<Mr> mrs_;
    HandleTable<transport::EventQueue> channels_;
    HandleTable<Cq> cqs_;
    HandleTable<Qp> qps_;
};

}  // namespace ronic::nic
