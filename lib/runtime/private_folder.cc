#include "runtime/private_folder.h"

#include <cerrno>
#include <cstdlib>

#include "base/check.h"

namespace ronic::runtime {
namespace {

constexpr size_t kMaxParentLength = 60;

// Besides its length, a path must suit DPDK's device arguments, where these characters separate.
bool suits_sockets(std::string_view parent) {
    return parent.starts_with('/') && parent.size() <= kMaxParentLength &&
           parent.find_first_of(",=[]") == std::string_view::npos;
}

}  // namespace

PrivateFolder::PrivateFolder() {
    for (const char* parent : {static_cast<const char*>(std::getenv("TMPDIR")), "/tmp"}) {
        if (parent == nullptr || !suits_sockets(parent)) {
            continue;
        }
        std::string pattern = std::filesystem::path(parent) / "ronic-XXXXXX";
        if (mkdtemp(pattern.data()) != nullptr) {
            path_ = pattern;
            return;
        }
    }
    throw_error(errno, "set TMPDIR to a short, writable path; cannot make a folder in /tmp");
}

PrivateFolder::~PrivateFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
}

}  // namespace ronic::runtime
