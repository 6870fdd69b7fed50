#include "common/expect.h"

#include <unistd.h>

#include <cerrno>
#include <cinttypes>
#include <cstdarg>
#include <cstdio>
#include <cstring>
#include <ctime>

namespace programs {
namespace {

constexpr int64_t kNsPerMs = 1'000'000;
constexpr int64_t kNsPerSecond = 1'000'000'000;

int64_t now_ns() {
    timespec time{};
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * kNsPerSecond + time.tv_nsec;
}

}  // namespace

void fail(const char* format, ...) {
    std::fflush(stdout);
    flockfile(stderr);  // Never released, so that only the first thread to fail is heard.
    std::fputs("FAILED: ", stderr);
    va_list arguments;
    va_start(arguments, format);
    std::vfprintf(stderr, format, arguments);
    va_end(arguments);
    std::fputc('\n', stderr);
    _exit(1);
}

void expect(bool condition, const char* what, Where where) {
    if (!condition) {
        fail("%s:%u: expected %s", basename(where.file_name()), where.line(), what);
    }
}

void expect_equal(int64_t actual, int64_t expected, const char* what, Where where) {
    if (actual != expected) {
        fail("%s:%u: %s is %" PRId64 ", expected %" PRId64, basename(where.file_name()),
             where.line(), what, actual, expected);
    }
}

void expect_call(bool succeeded, const char* call, Where where) {
    if (!succeeded) {
        fail("%s:%u: %s: %s", basename(where.file_name()), where.line(), call,
             std::strerror(errno));
    }
}

Stopwatch::Stopwatch() : start_ns_(now_ns()) {}

int64_t Stopwatch::elapsed_ms() const {
    return (now_ns() - start_ns_) / kNsPerMs;
}

}  // namespace programs
