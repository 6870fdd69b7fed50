#include "transport/completion_queue.h"

#include <cerrno>

#include "base/check.h"

namespace ronic::transport {

bool CompletionQueue::find_room() {
    if (overrun_) {
        return false;
    }
    const uint32_t consumer = ring_.header().consumer.load(std::memory_order_acquire);
    if (producer_ - consumer >= ring_.depth()) {
        overrun_ = true;
        async_.raise(IBV_EVENT_CQ_ERR);
        return false;
    }
    room_until_ = consumer + ring_.depth();
    return true;
}

void CompletionQueue::move_to(const hostif::CqRing& ring) {
    const uint32_t consumer = ring_.header().consumer.load();
    require(producer_ - consumer <= std::min(ring_.depth(), ring.depth()), EINVAL,
            "the CQ holds more entries than the new size");
    // An entry of zeros would pass for new at the one index whose sequence is zero.
    ring.entry(~0U).sequence.store(consumer);
    for (uint32_t index = consumer; index != producer_; ++index) {
        ring.entry(index).completion = ring_.entry(index).completion;
        ring.entry(index).sequence.store(index + 1, std::memory_order_release);
    }
    ring.header().consumer.store(consumer);
    ring.header().notify.store(ring_.header().notify.load());
    ring_ = ring;
    room_until_ = consumer + ring.depth();
}

CompletionQueue::Status CompletionQueue::status() const {
    return {.depth = ring_.depth(),
            .unpolled = producer_ - ring_.header().consumer.load(),
            .armed = ring_.header().notify.load() != hostif::kNotifyNone,
            .overrun = overrun_};
}

void CompletionQueue::notify(bool solicited) {
    // Pairs with the fence in CqReader::request_notification.
    std::atomic_thread_fence(std::memory_order_seq_cst);
    std::atomic<uint32_t>& request = ring_.header().notify;
    const uint32_t wanted = hostif::kNotifyAny | (solicited ? hostif::kNotifySolicited : 0U);
    if ((request.load(std::memory_order_relaxed) & wanted) != 0) {
        request.store(hostif::kNotifyNone);
        channel_.raise();
    }
}

}  // namespace ronic::transport
