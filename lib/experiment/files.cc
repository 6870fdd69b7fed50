#include "experiment/files.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <system_error>

namespace ronic::experiment {
namespace {

constexpr mode_t kModeBeforeUmask = 0666;

[[noreturn]] void fail_on_file(const std::filesystem::path& path, std::string_view done) {
    const int error = errno;
    throw std::system_error(error, std::generic_category(),
                            fmt::format("{}: cannot be {}", path.string(), done));
}

Descriptor open_or_fail(const std::filesystem::path& path, int flags, std::string_view done) {
    Descriptor file(open(path.c_str(), flags | O_CLOEXEC, kModeBeforeUmask));
    if (!file.valid()) {
        fail_on_file(path, done);
    }
    return file;
}

}  // namespace

OutputFile::OutputFile(std::filesystem::path path)
    : path_(std::move(path)), file_(open_or_fail(path_, O_WRONLY | O_CREAT | O_TRUNC, "written")) {}

void OutputFile::write(std::string_view bytes) {
    while (!bytes.empty()) {
        const ssize_t written = ::write(file_.get(), bytes.data(), bytes.size());
        if (written < 0) {
            fail_on_file(path_, "written");
        }
        bytes.remove_prefix(written);
    }
}

void OutputFile::close() {
    if (file_.valid() && ::close(file_.release()) != 0) {
        fail_on_file(path_, "written");
    }
}

std::string read_whole_file(const std::filesystem::path& path) {
    const Descriptor file = open_or_fail(path, O_RDONLY, "read");
    std::string text;
    std::array<char, 1 << 16> block;
    while (const ssize_t got = read(file.get(), block.data(), block.size())) {
        if (got < 0) {
            fail_on_file(path, "read");
        }
        text.append(block.data(), got);
    }
    return text;
}

void write_whole_file(const std::filesystem::path& path, std::string_view text) {
    OutputFile file(path);
    file.write(text);
    file.close();
}

ByteLock::ByteLock(std::filesystem::path path, size_t byte)
    : path_(std::move(path)),
      byte_(byte),
      file_(open_or_fail(path_, O_RDWR | O_CREAT, "written")) {}

void ByteLock::take() {
    request(F_OFD_SETLKW, F_WRLCK);
}

bool ByteLock::try_take() {
    return request(F_OFD_SETLK, F_WRLCK);
}

void ByteLock::share() {
    request(F_OFD_SETLKW, F_RDLCK);
}

bool ByteLock::request(int command, short type) {
    struct flock range = {
        .l_type = type, .l_whence = SEEK_SET, .l_start = static_cast<off_t>(byte_), .l_len = 1};
    if (fcntl(file_.get(), command, &range) == 0) {
        return true;
    }
    if (command != F_OFD_SETLK || (errno != EAGAIN && errno != EACCES)) {
        fail_on_file(path_, "locked");
    }
    return false;
}

}  // namespace ronic::experiment
