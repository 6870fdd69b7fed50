#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdio>
#include <thread>

#include "scale/connections.h"
#include "scale/disturbances.h"
#include "scale/trials.h"

namespace programs {
namespace {

using Milliseconds = std::chrono::duration<double, std::milli>;

constexpr Extent kProbe{0, 64};

// Each step is taken by the process that the comment names.
enum class Phase : uint8_t {
    kPreparing,
    kPrepared,  // The disturber.
    kWatching,  // The bystander.
    kOver,      // Their parent.
};

struct Shared {
    std::atomic<Phase> phase;
    Clock::time_point began;
};

void await_phase(const Shared& shared, Phase phase) {
    while (shared.phase != phase) {
        std::this_thread::sleep_for(Milliseconds(1));
    }
}

// One WRITE at a time. The last gap ends after the watch does, so that no stall is cut short.
void stand_by(Shared& shared) {
    Connections connections(kPageBytes, 1);
    connections.add(1, 1);
    const auto complete_one = [&connections] {
        connections.post(0, IBV_WR_RDMA_WRITE, kProbe);
        connections.await();
        return Clock::now();
    };
    await_phase(shared, Phase::kPrepared);
    auto last = complete_one();
    shared.began = last;
    shared.phase = Phase::kWatching;

    Clock::duration longest{};
    size_t completions = 0;
    for (bool over = false; !over; ++completions) {
        over = shared.phase == Phase::kOver;
        const auto now = complete_one();
        longest = std::max(longest, now - last);
        last = now;
    }
    std::printf("completions %zu\n", completions);
    std::printf("longest_gap_ms %.4f\n", Milliseconds(longest).count());
}

pid_t start_child(const std::function<void()>& work) {
    const pid_t child = fork();
    expect_call(child >= 0, "fork");
    if (child == 0) {
        expect_call(prctl(PR_SET_PDEATHSIG, SIGKILL) == 0, "prctl");
        work();
        std::fflush(stdout);
        _exit(0);
    }
    return child;
}

void expect_next_to_finish(pid_t child) {
    int status = 0;
    const pid_t ended = wait(&status);
    expect(ended == child && status == 0, "the bystander and the disturber to succeed");
}

}  // namespace

void measure_stall(std::string_view disturbance, size_t amount, Seconds afterwards) {
    const Disturbance disturb = find_disturbance(disturbance);
    const Mapping page(kPageBytes, temporary_file(kPageBytes), MAP_SHARED);
    Shared& shared = *new (page.bytes().data()) Shared{};

    const pid_t bystander = start_child([&shared] { stand_by(shared); });
    expect_next_to_finish(start_child([&] {
        disturb(amount, [&shared] {
            shared.phase = Phase::kPrepared;
            await_phase(shared, Phase::kWatching);
        });
    }));
    const Milliseconds took = Clock::now() - shared.began;

    // The daemon clears up after a process in its own time.
    std::this_thread::sleep_for(afterwards);
    shared.phase = Phase::kOver;
    expect_next_to_finish(bystander);
    std::printf("disturbance_ms %.1f\n", took.count());
}

}  // namespace programs
