// The transport of one NIC: it finds the QP for each packet, grant and timer, and hands it to the
// right role. It reads no clock and owns no QP.
#pragma once

#include "transport/core.h"
#include "wire/frame.h"

namespace ronic::transport {

class Engine {
public:
    Engine(const Config& config, Log log, dataplane::PacketPool& pool,
           dataplane::Channel<Outgoing>& to_tx, uint32_t credits);

    // Every other call happens at the time last set.
    void set_time(Instant now) { core_.now = now; }
    Core& core() { return core_; }

    void add(QueuePair& qp) { qps_[hostif::qp_slot(qp.ref.number)] = &qp; }
    void remove(QueuePair& qp);
    QueuePair* find(uint32_t number) const;

    // Every connection gets a new controller.
    void reconfigure(const Config& config);

    // A frame's bytes must stay valid until finish_receiving().
    void receive(const wire::Frame& frame);
    void finish_receiving();

    sched::Report serve(const sched::Grant& grant);

    // These return whether there was anything to do.
    bool run_timers();
    bool send_acks();
    bool fail_overrun_qps();

    bool has_wake() const { return !core_.need_wakes.empty(); }
    sched::Wake take_wake();

    Instant next_deadline() const;
    void add_counters_to(CounterValues& values) const;

private:
    void deliver(QueuePair& qp, const wire::Frame& frame);
    Counter* reason_to_drop(const QueuePair& qp, const wire::Frame& frame);
    void on_request(QueuePair& qp, const wire::Frame& frame);
    void on_cnp(QueuePair& qp);
    sched::Backlog backlog_of(QueuePair& qp);

    Core core_;
    SlotTable<QueuePair*> qps_;

    // Whose writes the DMA engine may still hold, and in which role.
    QueuePair* writer_ = nullptr;
    bool writer_is_completer_ = false;
};

}  // namespace ronic::transport
