#include "runtime/idle_policy.h"

#include <sched.h>

namespace ronic::runtime {
namespace {

using namespace std::chrono_literals;

constexpr Nanos kYieldEvery = 5us;
constexpr Nanos kLostCore = 50us;
constexpr Nanos kCrowdedFor = 20ms;

}  // namespace

bool IdlePolicy::on_idle(Instant now) {
    if (now < crowded_until_ || now - last_work_ >= config_.spin) {
        return true;
    }
    if (now - std::max(last_work_, last_yield_) >= kYieldEvery) {
        sched_yield();
        last_yield_ = std::chrono::steady_clock::now();
        if (last_yield_ - now >= kLostCore) {
            crowded_until_ = last_yield_ + kCrowdedFor;
        }
    }
    return false;
}

}  // namespace ronic::runtime
