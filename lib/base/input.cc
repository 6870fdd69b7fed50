#include "base/input.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <stdexcept>

#include "base/check.h"

namespace ronic {
namespace {

constexpr int kWriterPatienceMs = 500;

bool finds_writer(const Descriptor& pipe) {
    pollfd watched{pipe.get(), POLLIN};
    return TEMP_FAILURE_RETRY(poll(&watched, 1, kWriterPatienceMs)) != 0 || has_writer(pipe.get());
}

}  // namespace

Descriptor open_input(const std::string& path) {
    Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY));
    if (!file.valid()) {
        return file;
    }
    struct stat status{};
    if (fstat(file.get(), &status) == 0 && S_ISFIFO(status.st_mode) && !finds_writer(file)) {
        throw std::runtime_error(
            fmt::format("{}: nothing has opened this pipe for writing within {} ms; start its "
                        "writer first",
                        path, kWriterPatienceMs));
    }
    checked(fcntl(file.get(), F_SETFL, 0), path.c_str());
    return file;
}

void read_in_blocks(const std::string& path, const std::function<void(std::string_view)>& take) {
    const Descriptor file = open_input(path);
    std::array<char, 1 << 16> block;
    while (const ssize_t got = file.valid() ? read(file.get(), block.data(), block.size()) : -1) {
        if (got < 0) {
            const int error = errno;
            throw_error(error, path + ": cannot be read");
        }
        take({block.data(), static_cast<size_t>(got)});
    }
}

std::string read_whole_file(const std::string& path, size_t most_bytes) {
    std::string text;
    read_in_blocks(path, [&](std::string_view block) {
        if (text.size() + block.size() > most_bytes) {
            throw std::runtime_error(
                fmt::format("{}: a file may have at most {} bytes", path, most_bytes));
        }
        text += block;
    });
    return text;
}

}  // namespace ronic
