// The hooks on libc's clocks. They only save time: the daemon would give the same answers.

#include <sys/time.h>

#include "base/timespec.h"
#include "drivers/clock/preload/turn.h"
#include "drivers/verbs/hooks/libc.h"

namespace ronic::clock_preload {
namespace {

constinit verbs::NextOnDemand<"clock_gettime", int(clockid_t, timespec*)> next_clock_gettime;
constinit verbs::NextOnDemand<"gettimeofday", int(timeval*, void*)> next_gettimeofday;
constinit verbs::NextOnDemand<"time", time_t(time_t*)> next_time;

}  // namespace

RONIC_HOOK(clock_gettime, int hook_clock_gettime(clockid_t clock, timespec* result)) {
    if (!on_the_clock() || clock < 0 || clock > CLOCK_BOOTTIME || result == nullptr) {
        return next_clock_gettime(clock, result);
    }
    *result = to_timespec(read_clock(clock));
    return 0;
}

RONIC_HOOK(gettimeofday, int hook_gettimeofday(timeval* result, void* zone)) {
    if (!on_the_clock() || result == nullptr || zone != nullptr) {
        return next_gettimeofday(result, zone);
    }
    const auto now = std::chrono::floor<std::chrono::microseconds>(read_clock(CLOCK_REALTIME));
    *result = {now.count() / std::micro::den, now.count() % std::micro::den};
    return 0;
}

RONIC_HOOK(time, time_t hook_time(time_t* result)) {
    if (!on_the_clock()) {
        return next_time(result);
    }
    const time_t now = read_clock(CLOCK_REALTIME).count() / std::nano::den;
    if (result != nullptr) {
        *result = now;
    }
    return now;
}

}  // namespace ronic::clock_preload
