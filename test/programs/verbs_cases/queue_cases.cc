// Posting and polling: full queues, requests that are too large, and many threads at once.
#include <sched.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <thread>

#include "verbs_cases/fixture.h"

namespace programs {
namespace {

constexpr uint32_t kInlineBytes = 220;

void full_send_queue_refuses_and_recovers(const DeviceNames& devices) {
    const Pair pair(devices);
    const End& requester = pair.requester;
    const Work send(IBV_WR_SEND, requester.message());
    const uint32_t depth = requester.capacity.max_send_wr;
    for (uint64_t id = 0; id < depth; ++id) {
        requester.post(send, id);
    }
    expect_equal(requester.try_post(send, depth), ENOMEM, "ibv_post_send on a full queue");
    for (uint64_t id = 0; id < depth; ++id) {
        pair.responder.receive(pair.responder.message(), id);
        expect_completion(pair.responder.receive_cq, id, IBV_WC_SUCCESS);
        expect_completion(requester.send_cq, id, IBV_WC_SUCCESS);
    }
    pair.expect_working();
}

void full_receive_queue_refuses_and_recovers(const DeviceNames& devices) {
    const Pair pair(devices);
    const End& responder = pair.responder;
    const uint32_t depth = responder.capacity.max_recv_wr;
    for (uint64_t id = 0; id < depth; ++id) {
        responder.receive(responder.message(), id);
    }
    expect_equal(responder.try_receive({}, depth), ENOMEM, "ibv_post_recv on a full queue");
    for (uint64_t id = 0; id < depth; ++id) {
        pair.requester.run({IBV_WR_SEND, pair.requester.message()});
        expect_completion(responder.receive_cq, id, IBV_WC_SUCCESS);
    }
    pair.expect_working();
}

void too_many_pieces_are_refused(const DeviceNames& devices) {
    const Pair pair(devices);
    const End& end = pair.requester;
    const ibv_sge piece = end.message().piece();
    Work send(IBV_WR_SEND, end.message());
    send.pieces.assign(end.capacity.max_send_sge + 1, piece);
    expect(end.try_post(send) != 0, "the send to be refused");
    expect(end.try_receive(std::vector(end.capacity.max_recv_sge + 1, piece)) != 0,
           "the receive to be refused");
    pair.expect_working();
}

void chain_is_posted_up_to_its_bad_request(const DeviceNames& devices) {
    const Pair pair(devices);
    const End& end = pair.requester;
    std::vector pieces(end.capacity.max_send_sge + 1, end.message().piece());
    std::array<ibv_send_wr, 3> chain{};
    for (size_t index = 0; index < chain.size(); ++index) {
        chain[index] = Work(IBV_WR_RDMA_WRITE, end.message(), pair.responder.message()).request;
        chain[index].wr_id = index;
        chain[index].sg_list = pieces.data();
        chain[index].num_sge = index == 1 ? pieces.size() : 1;
        chain[index].next = index + 1 < chain.size() ? &chain[index + 1] : nullptr;
    }
    ibv_send_wr* refused = nullptr;
    expect(ibv_post_send(end.qp.get(), chain.data(), &refused) != 0, "a refusal");
    expect(refused == &chain[1], "bad_wr to name the second request");
    expect_completion(end.send_cq, 0, IBV_WC_SUCCESS);
    expect_no_completion(end.send_cq);
}

Setup with_inline_data() {
    Setup setup;
    setup.capacity.max_inline_data = kInlineBytes;
    return setup;
}

Work inline_send(const Region& source) {
    Work send(IBV_WR_SEND, source);
    send.request.send_flags |= IBV_SEND_INLINE;
    return send;
}

// The receive comes late, so every packet that counts is built after the source has changed.
void inline_send_of_220_bytes_is_copied_when_posted(const DeviceNames& devices) {
    const Pair pair(devices, with_inline_data());
    const Region source = pair.requester.whole().part(0, kInlineBytes);
    const Region target = pair.responder.whole().part(0, kInlineBytes);
    const Snapshot sent = snapshot(source.bytes);
    pair.requester.post(inline_send(source));
    fill(source.bytes, 0);
    expect_no_completion(pair.requester.send_cq);
    pair.responder.receive(target);
    expect_completion(pair.responder.receive_cq, 0, IBV_WC_SUCCESS);
    expect_bytes(target.bytes, sent);
}

void inline_send_over_the_limit_is_refused(const DeviceNames& devices) {
    const Pair pair(devices, with_inline_data());
    const End& end = pair.requester;
    expect(end.try_post(inline_send(end.whole().part(0, end.capacity.max_inline_data + 1))) != 0,
           "a refusal");
    pair.expect_working();
}

void inline_lengths_whose_sum_overflows_are_refused(const DeviceNames& devices) {
    const Pair pair(devices, with_inline_data());
    Work send = inline_send(pair.requester.message());
    send.pieces.push_back(send.pieces.front());
    send.pieces.back().length = UINT32_MAX - kMessageBytes + 2;  // The sum wraps to 1.
    expect(pair.requester.try_post(send) != 0, "a refusal");
    pair.expect_working();
}

// Threads that each post atomic increments on one QP and reap anyone's completions from one CQ.
class Crowd {
public:
    static constexpr size_t kThreads = 4;
    static constexpr size_t kRequests = kBufferBytes / kWordBytes;

    explicit Crowd(const Pair& pair) : pair_(pair), credits_(pair.requester.capacity.max_send_wr) {}

    void take_part(size_t thread) {
        const Stopwatch running;
        size_t next = thread;
        while (completed_ < kRequests) {
            expect(running.elapsed_ms() < kPatienceMs, "all requests to complete");
            if (next < kRequests && take_credit()) {
                post(next);
                next += kThreads;
            } else if (!reap()) {
                sched_yield();
            }
        }
    }

private:
    bool take_credit() {
        int available = credits_;
        return available > 0 && credits_.compare_exchange_strong(available, available - 1);
    }

    void post(size_t id) const {
        const Region result = pair_.requester.whole().part(id * kWordBytes, kWordBytes);
        pair_.requester.post({IBV_WR_ATOMIC_FETCH_AND_ADD, result, pair_.responder.whole()}, id);
    }

    bool reap() {
        ibv_wc completion{};
        if (!poll_one(pair_.requester.send_cq, completion)) {
            return false;
        }
        expect_equal(completion.status, IBV_WC_SUCCESS, "the status");
        expect(completion.wr_id < kRequests && !seen_[completion.wr_id].exchange(true),
               "each request to complete once");
        ++completed_;
        ++credits_;
        return true;
    }

    const Pair& pair_;
    std::atomic<int> credits_;
    std::atomic<size_t> completed_ = 0;
    std::array<std::atomic<bool>, kRequests> seen_{};
};

void many_threads_share_one_qp_and_cq(const DeviceNames& devices) {
    const Pair pair(devices);
    auto& counter = *reinterpret_cast<uint64_t*>(pair.responder.buffer.bytes().data());
    counter = 0;
    Crowd crowd(pair);
    std::array<std::thread, Crowd::kThreads> threads;
    for (size_t index = 0; index < threads.size(); ++index) {
        threads[index] = std::thread([&crowd, index] { crowd.take_part(index); });
    }
    for (std::thread& thread : threads) {
        thread.join();
    }

    expect_equal(counter, Crowd::kRequests, "the number of increments");
    const auto* results = reinterpret_cast<const uint64_t*>(pair.requester.buffer.bytes().data());
    std::array<bool, Crowd::kRequests> fetched{};
    for (const uint64_t value : std::span(results, Crowd::kRequests)) {
        expect(value < fetched.size() && !fetched[value], "each value to be fetched once");
        fetched[value] = true;
    }
}

constexpr std::array kQueueCases = {
    NAMED_CASE(full_send_queue_refuses_and_recovers),
    NAMED_CASE(full_receive_queue_refuses_and_recovers),
    NAMED_CASE(too_many_pieces_are_refused),
    NAMED_CASE(chain_is_posted_up_to_its_bad_request),
    NAMED_CASE(inline_send_of_220_bytes_is_copied_when_posted),
    NAMED_CASE(inline_send_over_the_limit_is_refused),
    NAMED_CASE(inline_lengths_whose_sum_overflows_are_refused),
    NAMED_CASE(many_threads_share_one_qp_and_cq),
};

}  // namespace

Cases queue_cases() {
    return kQueueCases;
}

}  // namespace programs
