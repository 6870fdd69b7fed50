// What an lcore records of a stage's load.
#include <gtest/gtest.h>
#include <rte_cycles.h>

#include "runtime/eal.h"
#include "runtime/lcore.h"

namespace ronic::runtime {
namespace {

class BusyOnce final : public dataplane::Stage {
public:
    explicit BusyOnce(Lcore& lcore) : lcore_(lcore) {}

    bool poll(Instant /*now*/) override {
        lcore_.stop();
        return true;
    }

private:
    Lcore& lcore_;
};

TEST(StageLoad, IsRightAfterAnHourOfWork) {
    const Eal eal({});  // It measures the counter's rate.
    Lcore lcore({});
    BusyOnce stage(lcore);
    dataplane::StageLoad load{.busy_cycles = 3600 * rte_get_tsc_hz()};
    stage.set_load(&load);
    lcore.add(stage);
    lcore.run();
    EXPECT_EQ(load.busy_polls, 1U);
    EXPECT_EQ(std::chrono::round<std::chrono::minutes>(load.busy_time).count(), 60);
}

}  // namespace
}  // namespace ronic::runtime
