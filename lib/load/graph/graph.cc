#include "load/graph/graph.h"

#include <fmt/core.h>

#include <stdexcept>

namespace ronic::load::graph {

void Graph::use_name(const std::string& name) {
    const auto [place, is_new] = places_of_names_.try_emplace(name, names_.size());
    if (is_new) {
        names_.push_back(name);
    }
    name_ = place->second;
}

TaskId Graph::add(Task::Kind kind, HostId host, uint32_t other, uint64_t amount) {
    tasks_.push_back({kind, name_, host, other, amount});
    return tasks_.size() - 1;
}

TaskId Graph::add_transfer(HostId sender, HostId receiver, uint64_t bytes) {
    ++transfers_;
    if (qps_ == Qps::kLasting) {
        ++by_pair_[label_of(sender, receiver)];
    }
    largest_transfer_ = std::max(largest_transfer_, bytes);
    return add(Task::Kind::kTransfer, sender, receiver, bytes);
}

TaskId Graph::add_gap(HostId host, Nanos length, uint32_t processor) {
    if (length == Nanos::zero()) {
        return add_join();
    }
    return add(Task::Kind::kGap, host, processor, length.count());
}

TaskId Graph::add_join(std::span<const Event> after) {
    const TaskId join = add(Task::Kind::kJoin, 0, 0, 0);
    make_wait(join, after);
    return join;
}

TaskId Graph::add_signal(const Envelope& envelope) {
    return add(Task::Kind::kSignal, envelope.box, envelope.source, envelope.tag);
}

TaskId Graph::add_receive(const Envelope& envelope) {
    return add(Task::Kind::kReceive, envelope.box, envelope.source, envelope.tag);
}

void Graph::make_wait(TaskId task, std::span<const Event> after) {
    for (const Event event : after) {
        make_wait(task, event);
    }
}

void Graph::check_room(double more) const {
    if (tasks_.size() + more > kMaxTasks) {
        throw std::runtime_error(fmt::format("that makes a graph of {:.0f} tasks; the limit is {}",
                                             tasks_.size() + more, kMaxTasks));
    }
    if (edges_.size() > kMaxEdges) {
        throw std::runtime_error(fmt::format("a graph may have at most {} waits", kMaxEdges));
    }
}

}  // namespace ronic::load::graph
