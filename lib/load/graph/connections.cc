#include "load/graph/connections.h"

namespace ronic::load::graph {

Connections::Connections(const Setup& setup) : group_(setup.group), programs_(setup.programs) {}

// A queue takes memory, so it is no deeper than its pair of hosts can fill.
uint32_t Connections::depth_for(uint64_t label) const {
    const uint32_t most = group_.tasks ? group_.tasks->transfers_by_pair().at(label) : group_.depth;
    return std::max(std::min(most, group_.depth), kShallowDepth);
}

bool Connections::post(const Graph& graph, TaskId id, bool completion_is_awaited) {
    const Task& task = graph.tasks()[id];
    const bool fresh = graph.qps() == Graph::Qps::kFresh;
    const uint64_t label = fresh ? label_of(jobs_, id) : label_of(task.host, task.other);
    Connection& connection = connections_[label];
    if (!connection.flow) {
        const uint32_t depth = fresh ? 2 : depth_for(label);
        connection.flow = programs_.open(
            {task.host, task.other, group_.priority, depth, /*tells_receiver=*/true, label});
    }
    ++connection.posts;
    if (completion_is_awaited) {
        connection.awaited.push({connection.posts, id});
    }
    const bool arrived = connection.arrivals >= connection.posts;
    if (!arrived) {
        connection.on_their_way.push(id);
    }
    programs_.post(*connection.flow, task.amount);
    if (fresh) {
        programs_.close(*connection.flow);
        connection.closed = true;
    }
    return arrived;
}

std::optional<TaskId> Connections::on_arrival(const FlowSpec& spec) {
    Connection& connection = connections_[spec.label];
    if (++connection.arrivals > connection.posts) {
        return std::nullopt;
    }
    const TaskId task = connection.on_their_way.pop();
    forget_if_over(spec.label, connection);
    return task;
}

std::optional<TaskId> Connections::on_completion(const FlowSpec& spec) {
    Connection& connection = connections_.at(spec.label);
    std::optional<TaskId> task;
    ++connection.completions;
    if (!connection.awaited.empty() && connection.awaited.front().place == connection.completions) {
        task = connection.awaited.pop().task;
    }
    forget_if_over(spec.label, connection);
    return task;
}

void Connections::forget_if_over(uint64_t label, const Connection& connection) {
    if (connection.closed && connection.arrivals != 0 && connection.completions != 0) {
        connections_.erase(label);
    }
}

}  // namespace ronic::load::graph
