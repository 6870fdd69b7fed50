// The active end of a group: it posts messages when the workload wants them, and times each.
#pragma once

#include "traffic/endpoint.h"
#include "traffic/report.h"
#include "traffic/settings.h"
#include "traffic/stage.h"

namespace ronic::traffic {

class Initiator {
public:
    Initiator(nic::Nic& nic, Settings settings, std::function<void()> on_completion);

    static Layout layout(const Shape& shape);
    static size_t bytes_needed(const Shape& shape);

    Endpoint& endpoint() { return endpoint_; }

    // Before the first start. A target that is elsewhere has its tally read over the wire.
    void aim_at(const Window& target, const Tally* local_tally);

    // The rest is for the stage's thread. A start begins a new report, and the same workload again.
    void start(Instant now);
    void stop(Instant now);
    bool poll(Instant now);
    Instant next_deadline() const;
    State state() const { return report_.state; }
    Report report(Instant now) const;

private:
    // Room for one outstanding message on one QP.
    struct Slot : ListNode<Slot> {
        Instant wanted{};  // While it is free, since when it has been.
        uint64_t sequence = 0;
        uint32_t qp = 0;
        uint32_t size = 0;
    };

    struct Verdict {
        uint64_t checked = 0;
        uint64_t mismatches = 0;
    };

    bool reap(Instant now);
    void on_completion(const hostif::Completion& completion, Instant now);
    bool intact(const Slot& slot) const;

    bool post(Instant now);
    void stage_message(Slot& slot);
    void prepare_buffer(const Slot& slot);
    void draw_arrival();
    Nanos lag(Instant now) const;

    void finish(Instant now);
    void ask_for_tally();
    Verdict verdict() const;

    uint32_t index_of(const Slot& slot) const { return &slot - slots_.data(); }
    std::span<std::byte> bytes_of(const Slot& slot) const;

    Settings settings_;
    Shape shape_;
    ibv_wr_opcode opcode_;
    Endpoint endpoint_;
    Window target_;
    std::vector<Slot> slots_;
    List<Slot> free_;  // The one that has been free for longest comes first.
    uint32_t outstanding_ = 0;

    Report report_;
    Random size_random_{0};
    Random arrival_random_{0};
    Instant begin_{};
    Instant end_ = kNever;
    Instant next_arrival_{};
    double arrival_fraction_ = 0;  // Of a nanosecond, which next_arrival_ cannot hold.
    std::optional<Instant> drained_;

    const Tally* local_tally_ = nullptr;
    Verdict remote_verdict_;
    Verdict verdict_at_start_;
    Instant next_question_ = kNever;
};

}  // namespace ronic::traffic
