// What it costs the arbiter to choose the next QP, under each policy, with few QPs and with many.
// It prints nanoseconds a turn. Under callgrind, take_turns() gives the instructions.
#include <fmt/core.h>

#include "sched/arbiter.h"

namespace {

using namespace ronic;
using namespace ronic::sched;

constexpr uint32_t kPacketBytes = 1024;
constexpr uint32_t kBacklog = 2;

// Every QP is always ready, at one of all the priorities.
struct Busy {
    Busy(const Config& config, uint32_t qps) : arbiter(config) {
        for (uint32_t number = 0; number < qps; ++number) {
            arbiter.restart(flows[number], {number, 1}, 0);
            arbiter.set_path(flows[number], number % kPriorities, kPacketBytes);
            arbiter.on_doorbell(flows[number], {{number, 1}, kBacklog, {kPacketBytes}}, now);
        }
    }

    // A WQE is sent and completes, and another is posted.
    void take_turn() {
        std::optional<Grant> grant;
        while (!(grant = arbiter.next_grant(now))) {
            now = arbiter.next_deadline();
        }
        Flow& flow = flows[grant->qp.number];
        const Backlog rest{kBacklog - 1, {kPacketBytes}};
        arbiter.on_report(flow, {flow.qp, 0, kPacketBytes, rest, {}, 1}, now);
        arbiter.on_sent(1);
        arbiter.on_progress(flow, {flow.qp, flow.retired + 1}, now);
        arbiter.on_doorbell(flow, {flow.qp, flow.producer + 1, {kPacketBytes}}, now);
    }

    Arbiter arbiter;
    SlotTable<Flow> flows;
    Instant now{};
};

}  // namespace

extern "C" [[gnu::noipa]] void take_turns(Busy& busy, uint64_t turns) {
    for (uint64_t turn = 0; turn < turns; ++turn) {
        busy.take_turn();
    }
}

namespace {

void measure(const std::string& name, const Config& config, uint64_t turns) {
    for (const uint32_t qps : {100, 100'000}) {
        Busy busy(config, qps);
        // A QP's first turn may set up its policy's state.
        for (uint32_t turn = 0; turn < qps; ++turn) {
            busy.take_turn();
        }
        const auto start = std::chrono::steady_clock::now();
        take_turns(busy, turns);
        const Nanos took = std::chrono::steady_clock::now() - start;
        fmt::print("{} {} {:.1f}\n", name, qps, static_cast<double>(took.count()) / turns);
    }
}

}  // namespace

// Usage: arbiter-cost [TURNS]
int main(int count, char** arguments) {  // NOLINT(bugprone-exception-escape)
    const uint64_t turns = count > 1 ? std::stoull(arguments[1]) : 10'000'000;
    for (const std::string& policy : policy_names()) {
        measure(policy, {.policy = policy, .credits = 1}, turns);
    }
    Config limited{.policy = "round_robin", .credits = 1};
    limited.limits.each_class.fill(BitRate::gbps(1));
    measure("limits", limited, turns);
}
