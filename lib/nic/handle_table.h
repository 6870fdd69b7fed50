// One context's objects of one kind, by the handles that its program knows them by.
#pragma once

#include <cerrno>
#include <memory>
#include <unordered_map>

#include "base/check.h"
#include "hostif/commands.h"

namespace ronic::nic {

// An object that needs another holds a pointer to it, which makes that one busy.
template <typename T>
class HandleTable {
public:
    size_t size() const { return objects_.size(); }

    hostif::Handle add(std::shared_ptr<T> object) {
        while (next_ == 0 || objects_.contains(next_)) {
            ++next_;
        }
        objects_.emplace(next_, std::move(object));
        return next_++;
    }

    // For objects that have numbers of their own.
    void add(hostif::Handle handle, std::shared_ptr<T> object) {
        objects_.emplace(handle, std::move(object));
    }

    const std::shared_ptr<T>& at(hostif::Handle handle) const {
        const auto found = objects_.find(handle);
        require(found != objects_.end(), EINVAL, "no object has that handle");
        return found->second;
    }

    // Throws EBUSY if another object needs it.
    std::shared_ptr<T> take(hostif::Handle handle) {
        require(at(handle).use_count() == 1, EBUSY, "the object is still in use");
        return std::move(objects_.extract(handle).mapped());
    }

    // Forgets the handle; the object lives on for those that need it.
    void drop(hostif::Handle handle) {
        require(objects_.erase(handle) != 0, EINVAL, "no object has that handle");
    }

private:
    std::unordered_map<hostif::Handle, std::shared_ptr<T>> objects_;
    hostif::Handle next_ = 1;
};

}  // namespace ronic::nic
