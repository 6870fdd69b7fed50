// Between the 24-bit PSNs of the wire and the 64-bit ones inside.

#include "wire/psn.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

namespace ronic::wire {
namespace {

constexpr Psn kSpace = Psn{1} << 24;
constexpr Psn kHalf = kSpace / 2;

TEST(Psn, CountsOnAcrossTheWrap) {
    EXPECT_EQ(on_wire(kSpace - 1), 0xffffffU);
    EXPECT_EQ(on_wire(kSpace), 0U);
    EXPECT_EQ(unwrap(0, kSpace - 1), kSpace);
    EXPECT_EQ(unwrap(2, 5 * kSpace - 3), 5 * kSpace + 2);
}

TEST(Psn, ADuplicateFromBeforeTheWrapStaysInThePast) {
    EXPECT_EQ(unwrap(0xfffffe, kSpace + 1), kSpace - 2);
}

TEST(Psn, TheOneBeforeAFirstPsnOfZeroIsNegative) {
    EXPECT_EQ(unwrap(0xffffff, 0), -1);
    EXPECT_EQ(on_wire(-1), 0xffffffU);
}

TEST(Psn, ExactlyHalfTheSpaceAwayIsThePast) {
    for (const Psn near : {Psn{0}, kHalf - 1, kHalf, kSpace - 1, 1000 * kSpace}) {
        EXPECT_EQ(unwrap(on_wire(near + kHalf - 1), near), near + kHalf - 1) << near;
        EXPECT_EQ(unwrap(on_wire(near + kHalf), near), near - kHalf) << near;
    }
}

Psn any_in(Psn first, Psn end) {
    return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(first, end));
}

RC_GTEST_PROP(Psn, AnyPsnInTheWindowSurvivesTheWire, ()) {
    const Psn near = any_in(-kSpace, kSpace * kSpace);
    const Psn psn = near + any_in(-kHalf, kHalf);
    RC_ASSERT(unwrap(on_wire(psn), near) == psn);
}

}  // namespace
}  // namespace ronic::wire
