// Holds items until their times. They come out by those and, among equals, as they went in.
#pragma once

#include <queue>
#include <tuple>

#include "dataplane/channel.h"

namespace ronic::dataplane {

template <typename T>
class DelayLine {
public:
    size_t size() const { return held_.size(); }
    Instant next_time() const { return held_.empty() ? kNever : held_.top().time; }

    void push(const T& item, Instant time) { held_.push({time, pushed_++, item}); }

    // Moves what is due, as far as there is room, and returns how much that was.
    size_t release_to(Channel<T>& output, Instant now) {
        size_t count = 0;
        for (const size_t room = output.room(); count < room && next_time() <= now; ++count) {
            output.push(pop());
        }
        output.publish();
        return count;
    }

    T pop() {
        const T item = held_.top().item;
        held_.pop();
        return item;
    }

private:
    struct Held {
        Instant time;
        uint64_t serial;
        T item;

        bool operator>(const Held& other) const {
            return std::tie(time, serial) > std::tie(other.time, other.serial);
        }
    };

    std::priority_queue<Held, std::vector<Held>, std::greater<>> held_;
    uint64_t pushed_ = 0;
};

}  // namespace ronic::dataplane
