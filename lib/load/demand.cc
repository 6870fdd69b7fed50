#include "load/demand.h"

#include <algorithm>
#include <climits>
#include <cmath>
#include <map>

#include "load/graph/collectives.h"

namespace ronic::load {
namespace {

// The group, and for how many nanoseconds it may begin things.
struct Outlook {
    const Group& group;
    double span = 0;
    double round_trip = 0;  // No more than the span.
    double senders_bits_per_second = 0;

    double senders() const { return group.senders.size(); }
    double within_count(double wanted) const {
        return group.count ? std::min<double>(wanted, *group.count) : wanted;
    }
    double messages_in(double nanos, double bits_per_second) const {
        return nanos * bits_per_second / std::nano::den / CHAR_BIT / group.sizes.mean();
    }
};

Demand of_single_messages(double flows, double at_once) {
    return {flows, flows, at_once};
}

Demand demand_of_bursts(const Outlook& outlook, double flows_in_each) {
    const auto flows_in = [&](double nanos) {
        const double period = outlook.group.period.count();
        return flows_in_each * (period == 0 ? 1 : outlook.within_count(std::ceil(nanos / period)));
    };
    return of_single_messages(flows_in(outlook.span), flows_in(outlook.round_trip));
}

Demand demand_of_incast(const Outlook& outlook) {
    const uint32_t fan_in = outlook.group.fan_in;
    return demand_of_bursts(outlook, fan_in != 0 ? fan_in : outlook.senders());
}

Demand demand_of_permutation(const Outlook& outlook) {
    return demand_of_bursts(outlook, outlook.senders());
}

Demand demand_of_poisson(const Outlook& outlook) {
    const Group& group = outlook.group;
    const double rate = group.rate.unlimited() ? group.load * outlook.senders_bits_per_second
                                               : outlook.senders() * group.rate.bits_per_second;
    return of_single_messages(outlook.within_count(outlook.messages_in(outlook.span, rate)),
                              outlook.within_count(outlook.messages_in(outlook.round_trip, rate)));
}

Demand demand_of_list(const Outlook& outlook) {
    const std::vector<ListedFlow>& flows = outlook.group.flows;
    std::vector<Nanos> starts;
    for (const ListedFlow& flow : flows) {
        if (flow.start.count() < outlook.span) {
            starts.push_back(flow.start);
        }
    }
    std::ranges::sort(starts);
    size_t at_once = 0;
    for (size_t first = 0, last = 0; last < starts.size(); ++last) {
        while ((starts[last] - starts[first]).count() > outlook.round_trip) {
            ++first;
        }
        at_once = std::max(at_once, last + 1 - first);
    }
    return of_single_messages(flows.size(), at_once);
}

Demand demand_of_stream(const Outlook& outlook) {
    const Group& group = outlook.group;
    const double qps = outlook.senders() * group.qps;
    const double each = group.rate.unlimited()
                            ? group.depth
                            : outlook.messages_in(outlook.span, group.rate.bits_per_second);
    return {qps, qps * outlook.within_count(each), qps, qps * group.depth};
}

Demand demand_of_collective(const Group& group, graph::Collective collective) {
    const size_t ranks = group.senders.size();
    const double transfers = transfers_in(collective, ranks, {group.group_size.value_or(ranks)});
    switch (collective) {
        case graph::Collective::kAllToAll:
            return of_single_messages(transfers, ranks);
        case graph::Collective::kDirectAllToAll:
            return of_single_messages(transfers, transfers);
        default:
            return {static_cast<double>(ranks), transfers, static_cast<double>(ranks)};
    }
}

Demand demand_of_graph(const graph::Graph& tasks) {
    if (tasks.qps() == graph::Graph::Qps::kFresh) {
        return of_single_messages(tasks.transfers(), 1);
    }
    const double flows = tasks.transfers_by_pair().size();
    return {flows, static_cast<double>(tasks.transfers()), flows};
}

}  // namespace

Demand demand_of(const Group& group, const Conditions& conditions) {
    static const std::map<std::string, Demand (*)(const Outlook&)> estimates = {
        {"incast", demand_of_incast},
        {"list", demand_of_list},
        {"permutation", demand_of_permutation},
        {"poisson", demand_of_poisson},
        {"stream", demand_of_stream}};
    if (group.tasks) {
        Demand demand = demand_of_graph(*group.tasks);
        demand.queue_slots = std::min(demand.flows_at_once * group.depth,
                                      static_cast<double>(group.tasks->transfers()));
        return demand;
    }
    if (const auto collective = graph::collective_named(group.pattern)) {
        return demand_of_collective(group, *collective);
    }
    const auto estimate = estimates.find(group.pattern);
    if (estimate == estimates.end()) {
        return {};
    }
    const Nanos span = std::max(std::min(group.stop, conditions.horizon) - group.start, Nanos(1));
    const Nanos round_trip = std::clamp(conditions.shortest_round_trip, Nanos(1), span);
    return estimate->second({group, static_cast<double>(span.count()),
                             static_cast<double>(round_trip.count()),
                             conditions.senders_bits_per_second});
}

}  // namespace ronic::load
