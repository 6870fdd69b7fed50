#include "base/growing_ring.h"

#include <gtest/gtest.h>

#include "base/random.h"

namespace ronic {
namespace {

TEST(GrowingRing, KeepsWhatIsAskedThroughGrowthReservationAndTheWrapOfItsIndex) {
    for (uint64_t seed = 0; seed < 50; ++seed) {
        Random random(seed);
        GrowingRing<uint32_t> ring;
        auto next = static_cast<uint32_t>(0 - random.below(300));
        uint32_t oldest = next;
        for (int step = 0; step < 600; ++step) {
            if (random.below(100) == 0) {
                ring.reserve(random.below(200));
            }
            if (oldest != next && random.below(3) == 0) {
                ++oldest;
            }
            ring.place(next, next - oldest) = ~next;
            ++next;
            for (uint32_t index = oldest; index != next; ++index) {
                ASSERT_EQ(ring[index], ~index) << "seed " << seed << ", step " << step;
            }
        }
    }
}

}  // namespace
}  // namespace ronic
