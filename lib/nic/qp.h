// A QP on the control path: it keeps the three stages that know the QP in step.
#pragma once

#include "hostif/doorbell.h"
#include "nic/cq.h"
#include "nic/mr.h"
#include "transport/queue_pair.h"

namespace ronic::nic {

class Qp {
public:
    // What must outlive it.
    struct Dependencies {
        std::shared_ptr<Pd> pd;
        std::shared_ptr<Cq> send_cq;
        std::shared_ptr<Cq> receive_cq;
    };

    Qp(Nic& nic, const hostif::DoorbellPage& page, Dependencies dependencies,
       const transport::QpParts& parts);
    ~Qp();

    uint32_t number() const { return ref_.number; }

    void modify(const hostif::ModifyQp& change);
    hostif::QpAttributes query() const;
    transport::QpCounters counters() const;

    // Stops the QP for good, and returns how many of its events the program has read.
    uint32_t stop();

private:
    void start_generation(uint32_t producer);

    Nic& nic_;
    const hostif::DoorbellPage& page_;
    Dependencies dependencies_;
    Inventory::Lease lease_;
    sched::QpRef ref_;
    hostif::WorkRing send_ring_;
    std::unique_ptr<transport::QueuePair> context_;  // It belongs to the transport's thread.
};

}  // namespace ronic::nic
