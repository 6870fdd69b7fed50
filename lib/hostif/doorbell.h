// How a program tells the NIC which of its QPs have new work.
#pragma once

#include <array>
#include <atomic>
#include <bit>
#include <functional>

#include "base/units.h"
#include "hostif/device_limits.h"

namespace ronic::hostif {

// One per context, in shared memory: a bit per QP slot under two levels of summary, so that the NIC
// finds the rung ones without a scan and no amount of ringing overflows it. It starts all zero.
class DoorbellPage {
public:
    // Returns whether the NIC is asleep and this caller is the one that must wake it.
    bool ring(uint32_t slot) {
        leaves_[slot / kFan].fetch_or(bit(slot));
        branches_[slot / kFan / kFan].fetch_or(bit(slot / kFan));
        root_.fetch_or(bit(slot / kFan / kFan));
        return asleep_.load() != 0 && asleep_.exchange(0) != 0;
    }

    // The NIC's side.
    bool any_rung() const { return root_.load() != 0; }
    void set_asleep(bool asleep) { asleep_.store(asleep ? 1 : 0); }

    // Clears the rung bits and calls `visit(slot)` for each.
    template <typename Visitor>
    void collect(Visitor&& visit) {
        take_bits(root_, 0, [&](uint32_t branch) {
            take_bits(branches_[branch], branch,
                      [&](uint32_t leaf) { take_bits(leaves_[leaf], leaf, visit); });
        });
    }

private:
    using Word = std::atomic<uint64_t>;
    static constexpr uint32_t kFan = 64;
    static_assert(kQpSlots == kFan * kFan * kFan);

    static constexpr uint64_t bit(uint32_t index) { return uint64_t{1} << (index % kFan); }

    template <typename Visitor>
    static void take_bits(Word& word, uint32_t word_index, Visitor&& visit) {
        for (uint64_t bits = word.exchange(0); bits != 0; bits &= bits - 1) {
            visit((word_index * kFan) + static_cast<uint32_t>(std::countr_zero(bits)));
        }
    }

    alignas(kCacheLine) Word root_;
    std::atomic<uint32_t> asleep_;
    alignas(kCacheLine) std::array<Word, kFan> branches_;
    std::array<Word, size_t{kFan} * kFan> leaves_;
};

// The program's side of a doorbell page.
class Doorbell {
public:
    Doorbell(DoorbellPage& page, std::function<void()> wake_nic)
        : page_(page), wake_nic_(std::move(wake_nic)) {}

    void ring(uint32_t qp_number) const {
        if (page_.ring(qp_slot(qp_number))) {
            wake_nic_();
        }
    }

private:
    DoorbellPage& page_;
    std::function<void()> wake_nic_;
};

}  // namespace ronic::hostif
