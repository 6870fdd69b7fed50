// A remembered range grants exactly what the full check does.
#include <gtest/gtest.h>

#include <array>

#include "base/random.h"
#include "memory/key_table.h"

namespace ronic::memory {
namespace {

TEST(MappedRange, AgreesWithTheFullCheckAtEveryEdge) {
    constexpr Domain kDomain{7};
    constexpr uint64_t kIova = 1000;
    std::array<std::byte, 100> bytes{};
    const auto extent = [&](uint64_t offset, uint64_t size) {
        return Region::Extent{offset, size, Mapping(&bytes[offset], [](std::byte*) {})};
    };
    const Region region{.direct = {extent(10, 30), extent(40, 20), extent(70, 30)}};
    KeyTable keys;
    keys.insert({make_key(1, 1), kDomain, 1, kIova, 100, {&region, 0}});
    keys.insert({make_key(2, 1), kDomain, 1, kIova, 60, {&region, 25}});
    keys.insert({make_key(3, 1), kDomain, 0, kIova, 100, {&region, 0}});
    keys.insert({make_key(4, 1), Domain{8}, 1, kIova, 100, {&region, 0}});

    Random random(1);
    MappedRange latest;
    size_t found = 0;
    for (int count = 0; count < 50'000; ++count) {
        const Access access{make_key(random.below(6), random.chance(0.9) ? 1 : 0),
                            kIova - 5 + random.below(110), 1 + random.below(20), 1};
        Target target;
        const bool granted = keys.check(kDomain, access, target) == Denial::kNone;
        std::byte* expected = granted ? target.mapped(access.length) : nullptr;
        ASSERT_EQ(keys.find_mapped(kDomain, access, latest), expected) << count;
        found += expected != nullptr ? 1 : 0;
    }
    EXPECT_GT(found, 1000U);
}

}  // namespace
}  // namespace ronic::memory
