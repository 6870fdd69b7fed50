// Reading, writing and locking files. Every failure throws, naming the file.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "base/descriptor.h"

namespace ronic::experiment {

// Not buffered.
class OutputFile {
public:
    explicit OutputFile(std::filesystem::path path);

    void write(std::string_view bytes);
    // Some file systems report a full disk only here.
    void close();

private:
    std::filesystem::path path_;
    Descriptor file_;
};

std::string read_whole_file(const std::filesystem::path& path);
void write_whole_file(const std::filesystem::path& path, std::string_view text);

// A lock on one byte of a file, among threads and processes alike. The kernel drops it when its
// owner dies, and NFS honours it.
class ByteLock {
public:
    ByteLock(std::filesystem::path path, size_t byte);

    void take();
    bool try_take();
    // Also turns a lock that is held alone into a shared one.
    void share();

private:
    bool request(int command, short type);

    std::filesystem::path path_;
    size_t byte_;
    Descriptor file_;
};

}  // namespace ronic::experiment
