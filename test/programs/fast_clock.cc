// A preload that makes gettimeofday run fast. Before each row of its report, perftest spins for
// 0.2 s of that clock to measure the CPU's frequency, which serves only to scale the figures.
#include <sys/time.h>

#include <chrono>

extern "C" [[gnu::visibility("default")]] int gettimeofday(timeval* now, void* /*zone*/) noexcept {
    constexpr int kSpeed = 50;
    using std::chrono::microseconds;
    using std::chrono::seconds;
    const auto time = std::chrono::steady_clock::now().time_since_epoch() * kSpeed;
    now->tv_sec = time / seconds(1);
    now->tv_usec = time % seconds(1) / microseconds(1);
    return 0;
}
