// What a selective ACK says beyond its own PSN, which is cumulative as in any ACK.
#pragma once

#include <array>
#include <bit>

#include "wire/bytes.h"
#include "wire/headers.h"
#include "wire/psn.h"

namespace ronic::wire {

// The packets that have come twice since the last report, and the latest of them.
struct Duplicates {
    uint8_t count = 0;
    uint32_t psn = 0;
};

// The latest retransmission since the last report, unless `attempt` is zero.
struct Echo {
    uint8_t attempt = 0;
    uint32_t psn = 0;
};

// A packet's distance is counted from the first that is missing, whose PSN follows the ACK's.
class Report {
public:
    // Takes Frame::report(), which must not be empty.
    explicit Report(ConstBytes bytes) : bytes_(bytes) {}

    Duplicates duplicates() const { return {load8(&bytes_[0]), load32(&bytes_[0]) & kMask24}; }
    Echo echo() const { return {load8(&bytes_[4]), load32(&bytes_[4]) & kMask24}; }

    // Calls `visit(distance)` for each packet that has come early, the nearest first.
    template <typename Visitor>
    void for_each_early(Visitor&& visit) const {
        uint32_t distance = 0;
        for (const std::byte each : bytes_.subspan(kLeastReportSize)) {
            for (auto bits = std::to_integer<unsigned>(each); bits != 0; bits &= bits - 1) {
                visit(distance + std::countr_zero(bits));
            }
            distance += 8;
        }
    }

private:
    ConstBytes bytes_;
};

class ReportWriter {
public:
    ReportWriter(Duplicates duplicates, Echo echo)
        : size_(duplicates.count != 0 || echo.attempt != 0 ? kLeastReportSize : 0) {
        store32(&bytes_[0], (uint32_t{duplicates.count} << 24) | (duplicates.psn & kMask24));
        store32(&bytes_[4], (uint32_t{echo.attempt} << 24) | (echo.psn & kMask24));
    }

    // `distance` is below kSelectiveWindow.
    void add_early(uint32_t distance) {
        const size_t at = kLeastReportSize + (distance / 8);
        bytes_[at] |= std::byte{1} << (distance % 8);
        size_ = std::max(size_, round_up<size_t>(at + 1, 4));
    }

    // Empty if there is nothing to tell.
    ConstBytes bytes() const { return {bytes_.data(), size_}; }

private:
    std::array<std::byte, kMaxReportSize> bytes_{};
    size_t size_;
};

}  // namespace ronic::wire
