#include "transport/completion_queue.h"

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
