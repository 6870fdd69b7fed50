// The two ways to fail outside the data path: a broken invariant aborts, a refusal throws.
#pragma once

#include <source_location>
#include <string>

namespace ronic {

[[noreturn]] void invariant_broken(const char* what, std::source_location where);

// Only for our own mistakes: nothing that a client or a packet controls may reach it.
inline void invariant(bool holds, const char* what,
                      std::source_location where = std::source_location::current()) {
    if (!holds) [[unlikely]] {
        invariant_broken(what, where);
    }
}

// Throws std::system_error with `error`, an errno value.
[[noreturn]] void throw_error(int error, const std::string& what);

inline void require(bool holds, int error, const char* what) {
    if (!holds) {
        throw_error(error, what);
    }
}

// Passes a system call's result through, or throws errno if it is negative.
int checked(long result, const char* what);

}  // namespace ronic
