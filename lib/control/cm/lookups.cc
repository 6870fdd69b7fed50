#include "control/cm/lookups.h"

#include <cerrno>

#include "base/check.h"

namespace ronic::control {
namespace {

// So many dead peers can be looked for at once before a live one has to wait.
constexpr size_t kMaxThreads = 32;
constexpr size_t kMaxWaiting = 65536;

}  // namespace

void Lookups::start(std::function<void()> lookup) {
    const std::lock_guard lock(mutex_);
    require(waiting_.size() < kMaxWaiting, ENOMEM, "too many addresses are being resolved");
    if (idle_threads_ <= waiting_.size() && threads_.size() < kMaxThreads) {
        threads_.emplace_back([this](const std::stop_token& stop) { work(stop); });
        ++idle_threads_;
    }
    waiting_.push_back(std::move(lookup));
    arrived_.notify_one();
}

void Lookups::work(const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    while (arrived_.wait(lock, stop, [&] { return !waiting_.empty(); }) && !stop.stop_requested()) {
        const std::function<void()> lookup = std::move(waiting_.front());
        waiting_.pop_front();
        --idle_threads_;
        lock.unlock();
        lookup();
        lock.lock();
        ++idle_threads_;
    }
}

}  // namespace ronic::control
