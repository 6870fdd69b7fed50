// Threads that wait for neighbours to answer, so that rdma_resolve_addr returns at once.
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace ronic::control {

class Lookups {
public:
    // Throws ENOMEM if too many are waiting. Those that have not begun are dropped at the end.
    void start(std::function<void()> lookup);

private:
    void work(const std::stop_token& stop);

    std::mutex mutex_;
    std::condition_variable_any arrived_;
    std::deque<std::function<void()>> waiting_;
    size_t idle_threads_ = 0;
    std::vector<std::jthread> threads_;  // Started as they are needed.
};

}  // namespace ronic::control
