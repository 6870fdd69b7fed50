// A daemon's generator, with the thread that answers other daemons.
#pragma once

#include <condition_variable>
#include <mutex>
#include <random>
#include <thread>

#include "traffic/generator.h"

namespace ronic::traffic {

class Service {
public:
    // As for Generator.
    Service(Stage& stage, dataplane::Executor& executor, const std::vector<nic::Nic*>& nics)
        : generator_(stage, executor, nics,
                     {.seed = std::random_device()(), .on_visit = [this] { note_visit(); }}),
          thread_([this](const std::stop_token& stop) { serve(stop); }) {}

    Generator& generator() { return generator_; }

private:
    void note_visit() {
        const std::scoped_lock lock(mutex_);
        visited_ = true;
        changed_.notify_one();
    }

    void serve(const std::stop_token& stop) {
        std::unique_lock lock(mutex_);
        while (changed_.wait(lock, stop, [&] { return visited_; }) && !stop.stop_requested()) {
            visited_ = false;
            lock.unlock();
            generator_.serve_peers();
            lock.lock();
        }
    }

    std::mutex mutex_;
    std::condition_variable_any changed_;
    bool visited_ = false;
    Generator generator_;
    std::jthread thread_;
};

}  // namespace ronic::traffic
