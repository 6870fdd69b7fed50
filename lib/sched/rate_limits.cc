#include "sched/rate_limits.h"

#include <algorithm>
#include <bit>
#include <climits>
#include <cmath>

namespace ronic::sched {

std::unique_ptr<RateLimits> RateLimits::make(const Limits& limits) {
    const bool none =
        limits.each_qp.unlimited() && std::ranges::all_of(limits.each_class, &BitRate::unlimited);
    return none ? nullptr : std::make_unique<RateLimits>(limits);
}

Instant RateLimits::paid_off(Instant debt_end, BitRate rate, uint32_t bytes, Instant now) const {
    if (rate.unlimited()) {
        return {};
    }
    const double per_byte = double{CHAR_BIT} * std::nano::den / rate.bits_per_second;
    const Nanos saved(std::llround(limits_.burst_bytes * per_byte));
    return std::max(debt_end, now - saved) + Nanos(std::llround(bytes * per_byte));
}

void RateLimits::charge(Flow& flow, uint32_t wire_bytes, Instant now) {
    flow.limited_until = paid_off(flow.limited_until, limits_.each_qp, wire_bytes, now);
    Instant& until = limited_until_[flow.priority];
    until = paid_off(until, limits_.each_class[flow.priority], wire_bytes, now);
}

bool RateLimits::set_aside(Flow& flow, Instant now) {
    const bool waits = limited_until_[flow.priority] > now;
    if (waits) {
        waiting_.push(flow);
    }
    return waits;
}

Flow* RateLimits::release(Instant now) {
    for (unsigned priority = kPriorities; priority-- != 0;) {
        if (waiting_.has(priority) && limited_until_[priority] <= now) {
            return &waiting_.pop(priority);
        }
    }
    return nullptr;
}

Instant RateLimits::next_deadline() const {
    Instant earliest = kNever;
    for (unsigned rest = waiting_.occupied(); rest != 0; rest &= rest - 1) {
        earliest = std::min(earliest, limited_until_[std::countr_zero(rest)]);
    }
    return earliest;
}

}  // namespace ronic::sched
