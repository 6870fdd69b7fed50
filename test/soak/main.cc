// The soak: soak FIRST COUNT. With one seed it tells all that the seed chose, and runs in this
// process.
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <charconv>
#include <cstring>
#include <memory>
#include <optional>

#include "base/check.h"
#include "test/soak/trial.h"

namespace ronic::soak {
namespace {

// Of real time, for one seed. Most take a few milliseconds.
constexpr unsigned kHangSeconds = 120;

// Shared with the worker, so that it is known which seed has crashed or hung.
struct Progress {
    uint64_t seed = 0;
    Totals totals;
};

std::shared_ptr<Progress> share_progress() {
    void* memory =
        mmap(nullptr, sizeof(Progress), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    require(memory != MAP_FAILED, errno, "mmap");
    return {new (memory) Progress, [](Progress* shared) { munmap(shared, sizeof(Progress)); }};
}

// Stops at the first seed that fails.
bool work(Progress& progress, uint64_t end, const Log& log) {
    try {
        for (; progress.seed < end; ++progress.seed) {
            alarm(kHangSeconds);
            run_trial(progress.seed, log, progress.totals);
        }
    } catch (const std::exception& failure) {
        fmt::print(stderr, "{}\n", failure.what());
    }
    alarm(0);
    return progress.seed == end;
}

bool work_apart(Progress& progress, uint64_t end) {
    const int worker = checked(fork(), "fork");
    if (worker == 0) {
        std::exit(work(progress, end, [](std::string_view /*line*/) {}) ? 0 : 1);
    }
    int status = 0;
    checked(waitpid(worker, &status, 0), "waitpid");
    if (WIFSIGNALED(status)) {
        const int signal = WTERMSIG(status);
        fmt::print(stderr, "{}\n", signal == SIGALRM ? "it hangs" : strsignal(signal));
    }
    return status == 0;
}

int soak(uint64_t first, uint64_t count) {
    const std::shared_ptr<Progress> progress = share_progress();
    const Log tell = [](std::string_view line) { fmt::print(stderr, "{}\n", line); };
    const uint64_t end = first + count;
    uint64_t failures = 0;
    for (progress->seed = first; progress->seed < end; ++progress->seed) {
        if (count == 1 ? work(*progress, end, tell) : work_apart(*progress, end)) {
            break;
        }
        ++failures;
        if (progress->seed == end) {
            fmt::print(stderr, "soak: the last process FAILED as it ended\n");
        } else {
            fmt::print(stderr, "soak: seed {0} FAILED; run it again with: tools/soak {0} 1\n",
                       progress->seed);
        }
    }
    const Totals& totals = progress->totals;
    fmt::print("soak: {} of {} seeds failed\n", failures, count);
    fmt::print("{} flows, of which {} outlived the faults; {} operations; {} frames, {} faults\n",
               totals.flows, totals.survivors, totals.operations, totals.frames, totals.faults);
    return failures == 0 ? 0 : 1;
}

std::optional<uint32_t> number_in(std::string_view word) {
    uint32_t number = 0;
    const auto [end, error] = std::from_chars(word.begin(), word.end(), number);
    return error == std::errc{} && end == word.end() ? std::optional(number) : std::nullopt;
}

}  // namespace
}  // namespace ronic::soak

int main(int argc, char** argv) try {
    const std::optional<uint32_t> first = ronic::soak::number_in(argc == 3 ? argv[1] : "");
    const std::optional<uint32_t> count = ronic::soak::number_in(argc == 3 ? argv[2] : "");
    if (!first || count.value_or(0) == 0) {
        std::fputs("usage: soak FIRST_SEED COUNT\n", stderr);
        return 2;
    }
    return ronic::soak::soak(*first, *count);
} catch (const std::exception& error) {
    std::fprintf(stderr, "soak: %s\n", error.what());
    return 2;
}
