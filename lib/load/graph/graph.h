// A workload as a graph: transfers and gaps of compute, and which of them waits for which.
#pragma once

#include <span>
#include <unordered_map>

#include "load/group.h"

namespace ronic::load::graph {

// Of a graph that is read or described. A lone collective has the limits of any other traffic.
inline constexpr uint64_t kMaxTasks = 50'000'000;
inline constexpr uint64_t kMaxEdges = 200'000'000;

using TaskId = uint32_t;

enum class Moment : uint8_t {
    kStart,
    kEnd,   // A transfer ends when it has arrived.
    kSent,  // A transfer's sender has its completion.
};

struct Event {
    TaskId task = 0;
    Moment moment = Moment::kEnd;
};

inline Event start_of(TaskId task) {
    return {task, Moment::kStart};
}
inline Event end_of(TaskId task) {
    return {task, Moment::kEnd};
}
inline Event completion_of(TaskId task) {
    return {task, Moment::kSent};
}

// How a signal finds its receive, as a message does in MPI.
struct Envelope {
    // For a receive's source or tag.
    static constexpr uint32_t kAny = UINT32_MAX;

    uint32_t box = 0;
    uint32_t source = 0;
    uint32_t tag = 0;

    auto operator<=>(const Envelope&) const = default;
};

// It starts when all that it waits for has happened.
struct Task {
    enum class Kind : uint8_t {
        kTransfer,
        kGap,
        kJoin,     // Takes no time.
        kSignal,   // Takes no time, and ends one receive, now or when that starts.
        kReceive,  // For waits that are matched only as the graph runs.
    };

    // A gap on it overlaps freely with the host's others.
    static constexpr uint32_t kNoProcessor = UINT32_MAX;

    Kind kind = Kind::kJoin;
    uint32_t name = 0;
    HostId host = 0;      // A transfer's sender, a gap's host, or an envelope's box.
    uint32_t other = 0;   // Its receiver, its processor, or its source.
    uint64_t amount = 0;  // Its bytes, its nanoseconds, or its tag.

    Envelope envelope() const { return {host, other, static_cast<uint32_t>(amount)}; }
};

constexpr uint64_t label_of(uint32_t high, uint32_t low) {
    return (uint64_t{high} << 32) | low;
}

struct Edge {
    Event after;
    TaskId task;
};

class Graph {
public:
    enum class Qps : uint8_t {
        kLasting,  // One pair for a sender and a receiver, as a library of collectives has.
        kFresh,    // A new pair for each transfer.
    };

    explicit Graph(Qps qps = Qps::kLasting) : qps_(qps) {}

    // What the critical path calls the tasks that are added from now on.
    void use_name(const std::string& name);

    TaskId add_transfer(HostId sender, HostId receiver, uint64_t bytes);
    // The gaps on one processor of a host take turns.
    TaskId add_gap(HostId host, Nanos length, uint32_t processor = Task::kNoProcessor);
    TaskId add_join(std::span<const Event> after = {});
    TaskId add_signal(const Envelope& envelope);
    TaskId add_receive(const Envelope& envelope);
    // Tasks that one event sets free start in the order of these calls.
    void make_wait(TaskId task, Event after) { edges_.push_back({after, task}); }
    void make_wait(TaskId task, std::span<const Event> after);

    Qps qps() const { return qps_; }
    const std::vector<Task>& tasks() const { return tasks_; }
    const std::vector<Edge>& edges() const { return edges_; }
    const std::string& name_of(const Task& task) const { return names_[task.name]; }
    uint64_t transfers() const { return transfers_; }
    // For lasting QPs alone: how many transfers each pair of hosts has, by its label.
    const std::unordered_map<uint64_t, uint32_t>& transfers_by_pair() const { return by_pair_; }
    uint64_t largest_transfer() const { return largest_transfer_; }

    // Throws std::runtime_error if it is past the limits, or would be with `more` tasks.
    void check_room(double more = 0) const;

private:
    TaskId add(Task::Kind kind, HostId host, uint32_t other, uint64_t amount);

    Qps qps_;
    std::vector<Task> tasks_;
    std::vector<Edge> edges_;
    std::vector<std::string> names_ = {""};
    std::unordered_map<std::string, uint32_t> places_of_names_;
    uint32_t name_ = 0;
    uint64_t transfers_ = 0;
    std::unordered_map<uint64_t, uint32_t> by_pair_;
    uint64_t largest_transfer_ = 0;
};

}  // namespace ronic::load::graph
