// How a test program gives up: one line on standard error, and exit status 1.
#pragma once

#include <cstdint>
#include <source_location>

namespace programs {

using Where = std::source_location;

// Ends the process at once, from any thread. Nothing is unwound, because tearing down objects in
// an unknown state would bury the first failure under later ones.
[[noreturn, gnu::format(printf, 1, 2)]] void fail(const char* format, ...);

void expect(bool condition, const char* what, Where where = Where::current());
void expect_equal(int64_t actual, int64_t expected, const char* what,
                  Where where = Where::current());

// For calls that report through errno.
void expect_call(bool succeeded, const char* call, Where where = Where::current());

// Measures time from its construction, to bound a wait.
class Stopwatch {
public:
    Stopwatch();
    int64_t elapsed_ms() const;

private:
    int64_t start_ns_;
};

}  // namespace programs
