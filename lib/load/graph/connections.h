// Carries a graph's transfers on flows, and tells which transfer an arrival or a completion is of.
#pragma once

#include <unordered_map>

#include "base/fifo.h"
#include "load/graph/graph.h"
#include "load/pattern.h"

namespace ronic::load::graph {

class Connections {
public:
    explicit Connections(const Setup& setup);

    // Returns whether it has arrived already, as it may have from a daemon that is ahead.
    bool post(const Graph& graph, TaskId id, bool completion_is_awaited);
    // Nothing for a transfer that has yet to be posted here.
    std::optional<TaskId> on_arrival(const FlowSpec& spec);
    // Nothing unless it is awaited.
    std::optional<TaskId> on_completion(const FlowSpec& spec);

    void on_end_of_job() { ++jobs_; }

private:
    struct Awaited {
        uint64_t place = 0;  // Among the flow's messages.
        TaskId task = 0;
    };

    // A flow's messages arrive and complete in order.
    struct Connection {
        std::optional<FlowId> flow;
        bool closed = false;
        uint64_t posts = 0;
        uint64_t arrivals = 0;
        uint64_t completions = 0;
        Fifo<TaskId> on_their_way;
        Fifo<Awaited> awaited;
    };

    uint32_t depth_for(uint64_t label) const;
    void forget_if_over(uint64_t label, const Connection& connection);

    const Group& group_;
    Programs& programs_;
    // By a label that is the same in every daemon, whatever the order of their events.
    std::unordered_map<uint64_t, Connection> connections_;
    uint32_t jobs_ = 0;
};

}  // namespace ronic::load::graph
