#include "drivers/clock/proc_files.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <charconv>
#include <filesystem>
#include <fstream>

#include "base/descriptor.h"
#include "base/numbers.h"
#include "base/timespec.h"
#include "host/virtual_clock.h"

namespace ronic::virtual_clock {
namespace {

// The last word of the line that starts with `key`.
uint64_t status_field(std::string_view status, std::string_view key, int base = 10) {
    const size_t end = status.find('\n', status.find(key) + 1);
    const size_t start = status.rfind('\t', end) + 1;
    uint64_t value = 0;
    if (end != std::string_view::npos) {
        std::from_chars(status.data() + start, status.data() + end, value, base);
    }
    return value;
}

}  // namespace

std::string proc_file(pid_t thread, const char* name) {
    const std::string path = fmt::format("/proc/{}/{}", thread, name);
    const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    std::string text;
    std::array<char, kPageSize> part{};
    for (ssize_t size = 0; (size = read(file.get(), part.data(), part.size())) > 0;) {
        text.append(part.data(), size);
    }
    return text;
}

ThreadStatus status_of(pid_t thread) {
    constexpr std::string_view kState = "\nState:\t";
    constexpr int kHexadecimal = 16;
    const std::string text = proc_file(thread, "status");
    const size_t state = text.find(kState);
    if (state == std::string::npos) {
        return {};
    }
    return {.state = text[state + kState.size()],
            .process = static_cast<pid_t>(status_field(text, "\nTgid:")),
            .parent = static_cast<pid_t>(status_field(text, "\nPPid:")),
            .own_id = static_cast<pid_t>(status_field(text, "\nNSpid:")),
            .tracer = static_cast<pid_t>(status_field(text, "\nTracerPid:")),
            .pending = status_field(text, "\nSigPnd:", kHexadecimal),
            .pending_for_process = status_field(text, "\nShdPnd:", kHexadecimal),
            .blocked = status_field(text, "\nSigBlk:", kHexadecimal),
            .caught = status_field(text, "\nSigCgt:", kHexadecimal)};
}

Nanos cpu_time_of(pid_t thread) {
    return Nanos(std::strtoll(proc_file(thread, "schedstat").c_str(), nullptr, 10));
}

Nanos user_time_of(pid_t process) {
    // The kernel's name for that clock has the pid, and CPUCLOCK_VIRT in its three low bits.
    const auto clock = static_cast<clockid_t>((~static_cast<unsigned>(process) << 3) | 1);
    timespec used{};
    clock_gettime(clock, &used);
    return from_timespec(used);
}

std::vector<pid_t> numbers_in(const std::string& folder) {
    std::vector<pid_t> numbers;
    std::error_code gone;
    for (std::filesystem::directory_iterator entry(folder, gone), end; entry != end;
         entry.increment(gone)) {
        if (const auto number = to_number<pid_t>(entry->path().filename().native())) {
            numbers.push_back(*number);
        }
    }
    return numbers;
}

std::vector<WatchedFile> files_in_set(int fd) {
    constexpr std::string_view kNumber = "tfd:";
    constexpr std::string_view kInode = " ino:";
    std::vector<WatchedFile> files;
    std::ifstream info(fmt::format("/proc/self/fdinfo/{}", fd));
    for (std::string line; std::getline(info, line);) {
        if (line.starts_with(kNumber)) {
            files.push_back(
                {std::stoi(line.substr(kNumber.size())),
                 std::stoul(line.substr(line.find(kInode) + kInode.size()), nullptr, 16)});
        }
    }
    return files;
}

std::string virtual_cpu_info() {
    constexpr double kMegahertz = host::kCounterMegahertz;
    std::ifstream real("/proc/cpuinfo");
    std::string text;
    for (std::string line; std::getline(real, line);) {
        if (line.starts_with("cpu MHz")) {
            line = fmt::format("cpu MHz\t\t: {:.3f}", kMegahertz);
        } else if (line.starts_with("bogomips")) {
            line = fmt::format("bogomips\t: {:.2f}", 2 * kMegahertz);
        } else if (line.starts_with("model name")) {
            line = fmt::format("model name\t: Virtual CPU @ {:.2f}GHz", kMegahertz / 1e3);
        }
        text += line + '\n';
    }
    return text;
}

}  // namespace ronic::virtual_clock
