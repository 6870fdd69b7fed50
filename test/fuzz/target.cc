#include "test/fuzz/target.h"

#include <filesystem>
#include <fstream>

#include "base/random.h"
#include "test/nic/fixture/promise.h"

namespace ronic::fuzz {

std::vector<std::string> random_seeds(size_t count, size_t size) {
    Random random(1);
    std::vector<std::string> seeds(count, std::string(size, '\0'));
    for (std::string& seed : seeds) {
        for (char& each : seed) {
            each = static_cast<char>(random.next());
        }
    }
    return seeds;
}

// It is removed first, because some file systems write a truncated file out when it is closed.
void write_file(const std::string& path, std::string_view text) {
    std::filesystem::remove(path);
    std::ofstream file(path, std::ios::binary);
    test::promise((file << text).flush().good(), "the scratch folder takes a file");
}

size_t open_descriptors() {
    return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
}

}  // namespace ronic::fuzz
