#include "drivers/ethdev/device_clock.h"

#include <gtest/gtest.h>

namespace ronic::ethdev {
namespace {

using namespace std::chrono_literals;

constexpr Instant kStart{100s};

// It ticks every 4 ns, and has been read again after two seconds.
DeviceClock clock_from(uint64_t ticks) {
    DeviceClock clock({ticks, kStart});
    clock.update({ticks + 500'000'000, kStart + 2s});
    return clock;
}

TEST(DeviceClock, PlacesStampsOnBothSidesOfItsLatestReading) {
    EXPECT_EQ(clock_from(0).time_of(499'999'750), kStart + 2s - 1us);
    EXPECT_EQ(clock_from(0).time_of(500'000'001), kStart + 2s + 4ns);
}

TEST(DeviceClock, CountsAcrossAWrap) {
    EXPECT_EQ(clock_from(uint64_t{0} - 499'999'990).time_of(UINT64_MAX), kStart + 2s - 44ns);
}

TEST(DeviceClock, GivesItsLatestTimeForAStampThatItCannotPlace) {
    EXPECT_EQ(DeviceClock({7, kStart}).time_of(5), kStart);
    EXPECT_EQ(clock_from(0).time_of(uint64_t{1} << 62), kStart + 2s);
}

}  // namespace
}  // namespace ronic::ethdev
