#include "drivers/clock/preload/turn.h"

#include <algorithm>

#include "base/timespec.h"
#include "drivers/verbs/memory/raw.h"

namespace ronic::clock_preload {
namespace {

namespace raw = verbs::raw;
using host::ClockPage;
using host::ClockRequest;

constexpr auto kRelaxed = std::memory_order_relaxed;

// A forked child finds its parent's, until its first turn.
[[gnu::tls_model("initial-exec")]] thread_local constinit uint64_t own_number = UINT64_MAX;

constinit ClockPage* page = nullptr;
// One thread may be ahead of the next to run, which must not see the time go backwards.
constinit std::atomic<Instant> latest_reading{};

Nanos real_cpu_time() {
    timespec used{};
    raw::trap(SYS_clock_gettime, {host::kRealThreadClock, raw::as_argument(&used)});
    return from_timespec(used);
}

// Without its daemon the process has no time, and most of its system calls fail.
void wait_for_turn(ClockRequest request) {
    long result = -EINTR;
    while (result == -EINTR) {
        result = ask(request);
    }
    if (result < 0) {
        raw::trap(SYS_exit_group, {EXIT_FAILURE});
        __builtin_trap();
    }
    own_number = result;
    // What a hand-over costs is not the program's computing.
    if (page->cpu_scale != 0) {
        page->paid_cpu_time = real_cpu_time();
    }
}

}  // namespace

long ask(ClockRequest request) {
    return raw::trap(host::kClockCall, {static_cast<long>(request)});
}

bool join_the_clock() {
    const long file = ask(ClockRequest::kOpenPage);
    if (file < 0) {
        return false;
    }
    const long address = raw::trap(SYS_mmap, {0, kPageSize, raw::kReadWrite, MAP_SHARED, file, 0});
    raw::trap(SYS_close, {file});
    page = address > 0 ? reinterpret_cast<ClockPage*>(address) : nullptr;
    return on_the_clock();
}

bool on_the_clock() {
    return page != nullptr;
}

ClockPage& take_turn() {
    if (page->holder.load(kRelaxed) != own_number) [[unlikely]] {
        catch_up();
    }
    return *page;
}

void charge(Nanos cost) {
    ClockPage& turn = take_turn();
    turn.time.store(turn.time.load(kRelaxed) + cost, kRelaxed);
}

bool charge_computing() {
    if (page->cpu_scale == 0) [[likely]] {
        return false;
    }
    ClockPage& turn = take_turn();
    const Nanos now = real_cpu_time();
    const Nanos used = now - std::min(turn.paid_cpu_time.exchange(now), now);
    charge(std::chrono::duration_cast<Nanos>(used * page->cpu_scale));
    return true;
}

void catch_up() {
    wait_for_turn(ClockRequest::kCatchUp);
}

void catch_up_after(const std::atomic<Instant> ClockPage::* limit) {
    const ClockPage& turn = take_turn();
    if (turn.time.load(kRelaxed) > (turn.*limit).load(kRelaxed)) {
        catch_up();
    }
}

void idle() {
    wait_for_turn(ClockRequest::kIdle);
}

void note_progress() {
    ClockPage& turn = take_turn();
    turn.progressed.store(true, kRelaxed);
    turn.tries.store(0, kRelaxed);
}

Nanos read_clock(clockid_t clock) {
    charge_computing();
    charge(page->costs.reading);
    catch_up_after(&ClockPage::readings_until);
    page->read_the_clock.store(true, kRelaxed);
    if (const uint32_t tries = page->tries.load(kRelaxed); tries != 0) {
        page->tries.store(tries + host::kTriesForAReading, kRelaxed);
    }
    const Instant now = std::max(page->time.load(kRelaxed), latest_reading.load(kRelaxed));
    latest_reading.store(now, kRelaxed);
    return host::clock_origin(clock, page->epoch) + now.time_since_epoch();
}

}  // namespace ronic::clock_preload
