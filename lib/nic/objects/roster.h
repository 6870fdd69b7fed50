// The contexts that are open on a NIC. Any thread may call it.
#pragma once

#include <functional>
#include <list>
#include <mutex>

namespace ronic::nic {

class Context;

class Roster {
public:
    void add(const Context& context) {
        const std::scoped_lock lock(mutex_);
        contexts_.push_back(&context);
    }

    void remove(const Context& context) {
        const std::scoped_lock lock(mutex_);
        contexts_.remove(&context);
    }

    // Oldest first. None closes meanwhile.
    void for_each(const std::function<void(const Context&)>& visit) const {
        const std::scoped_lock lock(mutex_);
        for (const Context* context : contexts_) {
            visit(*context);
        }
    }

private:
    mutable std::mutex mutex_;
    std::list<const Context*> contexts_;
};

}  // namespace ronic::nic
