// An opened device: its connection, and the library's half of the objects made on it.
#pragma once

#include <list>
#include <memory>
#include <unordered_map>

#include "drivers/verbs/connection.h"
#include "drivers/verbs/memory/registry.h"
#include "drivers/verbs/queues/completion_queue.h"
#include "drivers/verbs/queues/queue_pair.h"

namespace ronic::verbs {

// Objects of one kind, by the handle that the program knows.
template <typename T>
class Objects {
public:
    T& add(uint32_t handle, std::unique_ptr<T> object) {
        return *(objects_[handle] = std::move(object));
    }

    T& at(uint32_t handle) const {
        const auto found = objects_.find(handle);
        require(found != objects_.end(), EINVAL, "the context has no such object");
        return *found->second;
    }

    void erase(uint32_t handle) { objects_.erase(handle); }

    auto begin() const { return objects_.begin(); }
    auto end() const { return objects_.end(); }

private:
    std::unordered_map<uint32_t, std::unique_ptr<T>> objects_;
};

class Context : public std::enable_shared_from_this<Context> {
public:
    Context(std::shared_ptr<Registry> registry, uint32_t device);
    Context(const Context&) = delete;
    Context& operator=(const Context&) = delete;
    ~Context();

    Registry& registry() { return *registry_; }
    Connection& connection() { return connection_; }
    RingAllocator& rings() { return rings_; }
    Objects<Registration>& regions() { return regions_; }
    Objects<CompletionQueue>& completion_queues() { return completion_queues_; }
    Objects<QueuePair>& queue_pairs() { return queue_pairs_; }

    // In a forked child: from now on every verb fails, and none touches what the parent shares.
    void leave_to_parent();

private:
    RingAllocator::Arena add_arena(size_t size);

    std::shared_ptr<Registry> registry_;
    Connection connection_;
    std::list<SharedPages> arenas_;
    RingAllocator rings_;
    Objects<Registration> regions_;
    Objects<CompletionQueue> completion_queues_;
    Objects<QueuePair> queue_pairs_;
};

}  // namespace ronic::verbs
