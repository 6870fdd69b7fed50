// First come, first served, whatever the priority. A QP keeps its place until it has sent what it
// had when it joined the queue; what it has posted since then joins at the back.
#include "sched/policy.h"

namespace ronic::sched {
namespace {

class FirstComeFirstServed final : public Policy {
public:
    void add(Flow& flow) override {
        Ticket& ticket = flow.own<Ticket>();
        if (flow.sent_packets >= ticket.good_until) {
            ticket.good_until = flow.sent_packets + flow.backlog.packets;
            ticket.called = false;
        }
        (ticket.called ? called_ : waiting_).push_back(flow);
    }

    void remove(Flow& flow) override { List<Flow>::remove(flow); }

    Flow* pick(Instant /*now*/) override {
        List<Flow>& flows = called_.empty() ? waiting_ : called_;
        if (flows.empty()) {
            return nullptr;
        }
        flows.front().own<Ticket>().called = true;
        return &flows.pop_front();
    }

private:
    struct Ticket : PolicyState {
        uint64_t good_until = 0;  // In terms of Flow::sent_packets.
        bool called = false;
    };

    // More than one is called only if those before them could not use the link.
    List<Flow> called_;
    List<Flow> waiting_;
};

}  // namespace

std::unique_ptr<Policy> make_fifo(const Config& /*config*/) {
    return std::make_unique<FirstComeFirstServed>();
}

}  // namespace ronic::sched
