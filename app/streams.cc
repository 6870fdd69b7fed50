#include "app/streams.h"

#include <fcntl.h>
#include <unistd.h>

#include <filesystem>
#include <vector>

#include "base/check.h"
#include "base/descriptor.h"

namespace ronic::app {
namespace {

Descriptor open_null() {
    return Descriptor(checked(open("/dev/null", O_RDWR | O_CLOEXEC), "opening /dev/null"));
}

}  // namespace

void reserve_standard_streams() {
    for (Descriptor null = open_null(); null.get() <= STDERR_FILENO; null = open_null()) {
        null.release();
    }
}

void release_input_and_output() {
    const Descriptor null = open_null();
    dup2(null.get(), STDIN_FILENO);
    dup2(null.get(), STDOUT_FILENO);
}

void close_other_descriptors(int kept) {
    std::vector<int> listed;
    for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd")) {
        listed.push_back(std::stoi(entry.path().filename()));
    }
    for (const int fd : listed) {
        if (fd > STDERR_FILENO && fd != kept) {
            close(fd);
        }
    }
}

}  // namespace ronic::app
