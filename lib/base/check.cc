#include "base/check.h"

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <system_error>

namespace ronic {

void invariant_broken(const char* what, std::source_location where) {
    std::fprintf(stderr, "ronic: internal error at %s:%u: %s\n", where.file_name(), where.line(),
                 what);
    std::abort();
}

void throw_error(int error, const std::string& what) {
    throw std::system_error(error, std::generic_category(), what);
}

int checked(long result, const char* what) {
    if (result < 0) {
        const int error = errno;
        throw_error(error, what);
    }
    return static_cast<int>(result);
}

}  // namespace ronic
