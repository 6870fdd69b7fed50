#include "drivers/verbs/memory/coverage.h"

#include <gtest/gtest.h>

#include <random>

namespace ronic::verbs {
namespace {

constexpr uintptr_t kAddresses = 40;

TEST(Coverage, AgreesWithAListOfRanges) {
    std::mt19937 random(1);
    const auto any_range = [&] {
        const uintptr_t begin = random() % kAddresses;
        return Range{begin, begin + 1 + (random() % 8)};
    };
    Coverage coverage;
    std::vector<Range> added;
    for (int step = 0; step < 2000; ++step) {
        if (random() % 8 >= added.size()) {
            coverage.add(added.emplace_back(any_range()));
        } else {
            std::swap(added[random() % added.size()], added.back());
            coverage.remove(added.back());
            added.pop_back();
        }
        const Range asked = any_range();
        std::vector<Range> gaps;
        for (uintptr_t address = asked.begin; address < asked.end; ++address) {
            const Range byte{address, address + 1};
            if (std::ranges::any_of(added, [&](Range range) { return range.overlaps(byte); })) {
                continue;
            }
            if (gaps.empty() || gaps.back().end != address) {
                gaps.push_back(byte);
            }
            gaps.back().end = byte.end;
        }
        ASSERT_EQ(coverage.gaps(asked), gaps);
        ASSERT_EQ(coverage.overlaps(asked), gaps != std::vector{asked});
    }
}

}  // namespace
}  // namespace ronic::verbs
