#include "wire/pause.h"

#include <algorithm>
#include <utility>

namespace ronic::wire {
namespace {

constexpr Mac kMacControlGroup{{0x01, 0x80, 0xc2, 0x00, 0x00, 0x01}};
constexpr uint16_t kPriorityPause = 0x0101;
constexpr size_t kEnableOffset = kEthernetSize + 2;
constexpr size_t kQuantaOffset = kEthernetSize + 4;
constexpr uint16_t kLongestPause = 0xffff;

// A link that nothing paces counts as one of 100 Gb/s.
Nanos time_of_quanta(uint16_t quanta, BitRate link_rate) {
    constexpr uint64_t kBitsPerQuantum = 512;
    const BitRate rate = link_rate.unlimited() ? BitRate::gbps(100) : link_rate;
    return Nanos(quanta * kBitsPerQuantum * std::nano::den / rate.bits_per_second);
}

}  // namespace

std::optional<Pause> Pause::parse(ConstBytes frame) {
    if (!is_mac_control(frame) || frame.size() < kQuantaOffset + sizeof quanta ||
        load16(&frame[kEthernetSize]) != kPriorityPause) {
        return std::nullopt;
    }
    Pause pause{static_cast<PrioritySet>(load16(&frame[kEnableOffset]))};
    for (size_t priority = 0; priority < kPriorities; ++priority) {
        pause.quanta[priority] = load16(&frame[kQuantaOffset + (priority * sizeof(uint16_t))]);
    }
    return pause;
}

void Pause::write(std::byte* frame, const Mac& source) const {
    std::memset(frame, 0, kPauseFrameSize);
    store_raw(frame, kMacControlGroup);
    store_raw(frame + sizeof(Mac), source);
    store16(frame + kEtherTypeOffset, kEtherTypeMacControl);
    store16(frame + kEthernetSize, kPriorityPause);
    store16(frame + kEnableOffset, priorities);
    for (size_t priority = 0; priority < kPriorities; ++priority) {
        store16(frame + kQuantaOffset + (priority * sizeof(uint16_t)), quanta[priority]);
    }
}

void Pause::add(const Pause& later) {
    priorities |= later.priorities;
    for (uint8_t priority = 0; priority < kPriorities; ++priority) {
        if ((later.priorities & priority_bit(priority)) != 0) {
            quanta[priority] = later.quanta[priority];
        }
    }
}

void PauseTimers::obey(const Pause& pause, Instant now) {
    for (uint8_t priority = 0; priority < kPriorities; ++priority) {
        if ((pause.priorities & priority_bit(priority)) != 0) {
            until_[priority] = now + time_of_quanta(pause.quanta[priority], link_rate_);
        }
    }
    expire(now);
}

void PauseTimers::expire(Instant now) {
    paused_ = 0;
    deadline_ = kNever;
    for (uint8_t priority = 0; priority < kPriorities; ++priority) {
        if (until_[priority] > now) {
            paused_ |= priority_bit(priority);
            deadline_ = std::min(deadline_, until_[priority]);
        }
    }
}

PauseRequests::PauseRequests(BitRate link_rate)
    : refresh_(time_of_quanta(kLongestPause, link_rate) / 2) {}

void PauseRequests::ask(uint8_t priority) {
    asking_ |= priority_bit(priority);
    deadline_ = Instant{};
}

void PauseRequests::withdraw(uint8_t priority) {
    asking_ &= ~priority_bit(priority);
    withdrawn_ |= priority_bit(priority);
    deadline_ = Instant{};
}

Pause PauseRequests::take(Instant now) {
    Pause pause{static_cast<PrioritySet>(asking_ | std::exchange(withdrawn_, 0))};
    for (uint8_t priority = 0; priority < kPriorities; ++priority) {
        pause.quanta[priority] = asking(priority) ? kLongestPause : 0;
    }
    deadline_ = asking_ != 0 ? now + refresh_ : kNever;
    return pause;
}

}  // namespace ronic::wire
