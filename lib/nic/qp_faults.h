// The transport thread's part in faults on a QP: it knows whom each QP talks to, and forces one
// into error when it has sent enough.
#pragma once

#include "transport/engine.h"
#include "wire/qp_filter.h"

namespace ronic::nic {

struct QpFaultCounters : CounterGroup {
    Counter errors{*this, "fault_qp_errors"};
};

class QpFaults {
public:
    void add(transport::QueuePair& qp) { qps_[hostif::qp_slot(qp.ref.number)] = &qp; }
    void remove(const transport::QueuePair& qp) { qps_[hostif::qp_slot(qp.ref.number)] = nullptr; }

    // For the QP as it is connected now. It need not exist.
    wire::QpFilter filter_for(uint32_t number) const;

    // The QP that sends the last of the next `packets` fails. Only those of `qp` count, unless it
    // is zero.
    void arm(uint32_t qp, uint64_t packets);

    sched::Report serve(transport::Engine& engine, const sched::Grant& grant) {
        return packets_left_ == 0 ? engine.serve(grant) : serve_and_count(engine, grant);
    }

    const QpFaultCounters& counters() const { return counters_; }

private:
    sched::Report serve_and_count(transport::Engine& engine, const sched::Grant& grant);
    transport::QueuePair* find(uint32_t number) const;

    uint64_t packets_left_ = 0;
    uint32_t victim_ = 0;
    SlotTable<transport::QueuePair*> qps_;
    QpFaultCounters counters_;
};

}  // namespace ronic::nic
