// Named counters that one thread adds to and any thread reads.
#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace ronic {

using CounterValues = std::map<std::string, uint64_t>;

class Counter;

// Derive from it and declare members as `Counter name{*this, "name"};`.
class CounterGroup {
public:
    CounterGroup() = default;
    CounterGroup(const CounterGroup&) = delete;
    CounterGroup& operator=(const CounterGroup&) = delete;

    void add_to(CounterValues& values) const;
    size_t size() const { return members_.size(); }
    const char* name(size_t index) const { return members_[index].first; }

private:
    friend class Counter;
    std::vector<std::pair<const char*, const Counter*>> members_;
};

class Counter {
public:
    Counter(CounterGroup& group, const char* name) : index_(group.size()) {
        group.members_.emplace_back(name, this);
    }

    // Its place in its group.
    size_t index() const { return index_; }

    // With one writer, a load and a store do what a locked add would, for less.
    void add(uint64_t amount = 1) { value_.store(value() + amount, std::memory_order_relaxed); }
    uint64_t value() const { return value_.load(std::memory_order_relaxed); }

private:
    std::atomic<uint64_t> value_ = 0;
    size_t index_;
};

inline void CounterGroup::add_to(CounterValues& values) const {
    for (const auto& [name, counter] : members_) {
        values[name] += counter->value();
    }
}

}  // namespace ronic
