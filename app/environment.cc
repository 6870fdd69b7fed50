#include "app/environment.h"

#include <fmt/format.h>

#include <filesystem>

#include "app/socket_path.h"
#include "hostif/socket.h"

namespace ronic::app {
namespace {

constexpr const char* kLibraryFromExecutable = "../drivers/verbs/libronic-verbs.so";

void set(const char* name, const std::string& value) {
    checked(setenv(name, value.c_str(), 1), "setenv");
}

// Adds to the end of a list with colons, unless an outer `ronic run` has.
void append(const char* name, const std::string& item) {
    const char* before = std::getenv(name);
    if (before == nullptr || *before == '\0') {
        set(name, item);
    } else if (fmt::format(":{}:", before).find(fmt::format(":{}:", item)) == std::string::npos) {
        set(name, fmt::format("{}:{}", before, item));
    }
}

void preload(const std::filesystem::path& library) {
    // A space ends an entry of LD_PRELOAD, but not one of LD_LIBRARY_PATH.
    if (library.native().find(' ') == std::string::npos) {
        append("LD_PRELOAD", library);
    } else {
        append("LD_LIBRARY_PATH", library.parent_path());
        append("LD_PRELOAD", library.filename());
    }
}

}  // namespace

std::string find_verbs_library() {
    const std::filesystem::path folder =
        std::filesystem::read_symlink("/proc/self/exe").parent_path();
    std::string library = (folder / kLibraryFromExecutable).lexically_normal();
    if (!std::filesystem::exists(library)) {
        throw std::runtime_error(
            fmt::format("{} is missing; build it, and if you copy ronic elsewhere, copy it too or "
                        "use a symbolic link",
                        library));
    }
    if (library.find(':') != std::string::npos) {
        throw std::runtime_error(fmt::format(
            "{} cannot be preloaded from a path with a colon; move the build folder", library));
    }
    return library;
}

void export_devices(const std::string& socket, const std::string& library) {
    set(kSocketVariable, socket);
    set("SYSFS_PATH", hostif::sysfs_folder(socket));
    preload(library);
    // A program built with ASan refuses to start if a library is loaded before ASan's own.
    append("ASAN_OPTIONS", "verify_asan_link_order=0");
}

}  // namespace ronic::app
