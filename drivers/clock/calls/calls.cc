#include "drivers/clock/calls/calls.h"

#include <algorithm>

#include "base/check.h"

namespace ronic::virtual_clock {
namespace {

// Sums of such times still fit in an Instant.
constexpr int64_t kMostSeconds = int64_t{4} << 30;

const std::map<int, CallKind>& call_kinds() {
    static const std::map<int, CallKind> kinds = [] {
        std::map<int, CallKind> all;
        for (const auto& group : {descriptor_calls(), futex_calls(), library_calls(), poll_calls(),
                                  process_calls(), time_calls(), timer_calls()}) {
            for (const CallKind& kind : group) {
                all[kind.number] = kind;
            }
        }
        return all;
    }();
    return kinds;
}

}  // namespace

std::vector<int> intercepted_calls() {
    std::vector<int> numbers;
    for (const auto& [number, kind] : call_kinds()) {
        if (number != Call::kForeign) {
            numbers.push_back(number);
        }
    }
    return numbers;
}

const CallKind& kind_of(const Call& call) {
    return call_kinds().at(call.number);
}

Verdict pass_on(Scene& /*scene*/, Thread& /*thread*/) {
    return PassOn{};
}

Verdict found_nothing(Scene& scene, Thread& thread, Verdict result, std::vector<Wait::File> files) {
    if (thread.wake != Wake::kNotWaited || !tried_in_vain(thread)) {
        return result;
    }
    Wait wait = idle_wait(thread, scene.now);
    wait.files = std::move(files);
    return wait;
}

Nanos to_nanos(const timespec& time) {
    require(time.tv_sec >= 0 && time.tv_nsec >= 0 && time.tv_nsec < std::nano::den, EINVAL,
            "not a time");
    return time.tv_sec > kMostSeconds ? Nanos::max() : from_timespec(time);
}

Nanos to_nanos(const timeval& time) {
    require(time.tv_sec >= 0 && time.tv_usec >= 0, EINVAL, "not a time");
    const int64_t seconds =
        std::min(time.tv_sec, kMostSeconds + 1) + (time.tv_usec / std::micro::den);
    return to_nanos(timespec{seconds, (time.tv_usec % std::micro::den) * std::milli::den});
}

timeval to_timeval(Nanos time) {
    const timespec exact = to_timespec(time);
    return {exact.tv_sec, exact.tv_nsec / std::milli::den};
}

Instant after(Instant start, Nanos duration) {
    return duration == Nanos::max() ? kNever : start + duration;
}

Instant when_shown(const Scene& scene, clockid_t clock, Nanos time) {
    return std::max(after(Instant(-host::clock_origin(clock, scene.config.epoch)), time),
                    Instant{});
}

Nanos take_reading(Scene& scene, Thread& thread, clockid_t clock) {
    require(clock <= CLOCK_TAI, EINVAL, "no such clock");
    return host::clock_origin(clock, scene.config.epoch) + scene.now.time_since_epoch() +
           scene.turns.charge_for_reading(thread, scene.now);
}

Instant deadline_after(const Thread& thread, uint64_t timeout) {
    return timeout == 0 ? kNever
                        : after(thread.called_at, to_nanos(thread.read<timespec>(timeout)));
}

long fill_with_random(Scene& scene, const Thread& thread, uint64_t address, uint64_t size) {
    constexpr uint64_t kMostBytes = 32 << 20;
    size = std::min(size, kMostBytes);
    std::vector<uint64_t> words(divide_up<uint64_t>(size, sizeof(uint64_t)));
    std::ranges::generate(words, [&] { return scene.random.next(); });
    thread.write(address, std::as_bytes(std::span(words)).first(size));
    return static_cast<long>(size);
}

}  // namespace ronic::virtual_clock
