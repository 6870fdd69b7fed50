// An arbiter among plain stand-ins for programs, the transport, a link of 8 Gb/s and a peer.
#pragma once

#include <gtest/gtest.h>

#include <deque>

#include "sched/arbiter.h"

namespace ronic::sched {

class Rig {
public:
    // Every WQE is one packet, and a byte takes a nanosecond.
    struct Queue final : PostedWork {
        static constexpr uint32_t kDepth = 1024;

        uint32_t depth() const override { return kDepth; }
        Head head_at(uint32_t index) const override { return {sizes[index % kDepth]}; }
        uint32_t outstanding() const { return posted - retired; }

        QpRef qp;
        std::array<uint32_t, kDepth> sizes{};
        uint32_t posted = 0;
        uint32_t sent = 0;
        uint32_t retired = 0;
        bool failed = false;  // Its WQEs are flushed instead of sent.
        bool answered = true;
        bool reports_progress = false;
        uint64_t wire_bytes = 0;
    };

    Rig(const Config& config, uint32_t qps) : arbiter(config), queues(qps) {
        for (uint32_t number = 0; number < qps; ++number) {
            reset(number);
        }
    }

    // The indices start near their wrap.
    void reset(uint32_t number) {
        Queue& queue = queues[number];
        const QpRef next{number, queue.qp.generation + 1};
        queue = {};
        queue.qp = next;
        queue.posted = queue.sent = queue.retired = -20U;
        arbiter.restart(flows[number], next, queue.posted);
        flows[number].work = &queue;
    }

    void post(uint32_t number, uint32_t count, uint32_t size) {
        Queue& queue = queues[number];
        for (; count != 0 && queue.outstanding() < Queue::kDepth; --count) {
            queue.sizes[queue.posted++ % Queue::kDepth] = size;
        }
        arbiter.on_doorbell(flows[number], {queue.qp, queue.posted, {size}}, now);
    }

    uint32_t in_nic(uint32_t number) { return flows[number].producer - queues[number].retired; }

    // Completes the QP's oldest WQEs, as far as they have been sent.
    void retire(uint32_t number, uint32_t count) {
        Queue& queue = queues[number];
        queue.retired += std::min(count, queue.sent - queue.retired);
        if (queue.reports_progress) {
            arbiter.on_progress(flows[number], {queue.qp, queue.retired}, now);
        }
    }

    // The link sends a packet, or is idle for 100 ns. A grant is served one step after it is given,
    // unless `prompt`, so that things can happen to a flow that has one.
    void step(bool prompt = true) {
        serve_grants();
        while (const std::optional<Grant> grant = arbiter.next_grant(now)) {
            EXPECT_EQ(std::ranges::count(grants_, grant->qp, &Grant::qp), 0);
            grants_.push_back(*grant);
            if (prompt) {
                serve_grants();
            }
        }
        if (link_.empty()) {
            now += Nanos(100);
            return;
        }
        const auto [qp, size] = link_.front();
        link_.pop_front();
        now += Nanos(size);
        arbiter.on_sent(1);
        if (Queue& queue = queues[qp.number]; queue.qp == qp) {
            queue.wire_bytes += size;
            order.push_back(qp.number);
            retire(qp.number, queue.answered ? 1 : 0);
        }
    }

    int64_t credits_anywhere() const {
        int64_t credits = arbiter.credits() + std::ssize(link_);
        for (const Grant& grant : grants_) {
            credits += grant.packets;
        }
        return credits;
    }

    Arbiter arbiter;
    SlotTable<Flow> flows;
    std::deque<Queue> queues;
    Instant now = Instant(std::chrono::seconds(1));
    std::vector<uint32_t> order;  // Whose packets the link has sent.

private:
    void serve_grants() {
        for (; !grants_.empty(); grants_.pop_front()) {
            const Grant& grant = grants_.front();
            arbiter.on_report(flows[grant.qp.number], serve(grant), now);
            if (const Queue& queue = queues[grant.qp.number]; queue.failed) {
                retire(grant.qp.number, Queue::kDepth);
            }
        }
    }

    Report serve(const Grant& grant) {
        Queue& queue = queues[grant.qp.number];
        Report report{grant.qp, grant.packets};
        if (queue.qp != grant.qp) {
            return report;
        }
        EXPECT_LE(grant.producer - queue.sent, queue.posted - queue.sent);
        queue.reports_progress = grant.wants_progress;
        queue.sent = queue.failed ? grant.producer : queue.sent;
        while (queue.sent != grant.producer && report.unused_credits != 0 &&
               report.wire_bytes < grant.bytes) {
            const uint32_t size = queue.head_at(queue.sent++).bytes;
            link_.emplace_back(grant.qp, size);
            report.wire_bytes += size;
            --report.unused_credits;
            ++report.packets;
        }
        report.backlog = {grant.producer - queue.sent, queue.head_at(queue.sent)};
        return report;
    }

    std::deque<Grant> grants_;
    std::deque<std::pair<QpRef, uint32_t>> link_;
};

}  // namespace ronic::sched
