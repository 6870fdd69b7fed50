// Looks at a device's files through each of libc's and libstdc++'s ways, and checks what it sees.
// Built with ASan too, whose interceptors stand next to the hooks.

#include <arpa/inet.h>
#include <dirent.h>
#include <fcntl.h>
#include <glob.h>
#include <ifaddrs.h>
#include <infiniband/verbs.h>
#include <net/if.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <set>
#include <string>

// What programs built for glibc before 2.33 call. Only the preloaded library still offers them to
// a new program.
[[gnu::weak]] int old_stat(int version, const char* path, struct stat* status) asm("__xstat");
[[gnu::weak]] int old_lstat(int version, const char* path, struct stat* status) asm("__lxstat64");
[[gnu::weak]] int old_fstatat(int version, int folder, const char* path, struct stat* status,
                              int flags) asm("__fxstatat");

#define CHECK(condition) check(condition, #condition)

namespace {

namespace fs = std::filesystem;
using Names = std::set<std::string>;

constexpr const char* kClass = "/sys/class/infiniband";
constexpr const char* kDevice = "/sys/class/infiniband/ronic1";
constexpr const char* kCanonical = "/sys/devices/virtual/ronic/ronic1/infiniband/ronic1";
constexpr const char* kFile = "/sys/class/infiniband/ronic1/ports/1/link_layer";
constexpr const char* kNode = "/dev/infiniband/uverbs1";

void check(bool holds, const char* what) {
    if (!holds) {
        std::fprintf(stderr, "not so: %s\n", what);
        std::_Exit(EXIT_FAILURE);
    }
}

std::string read_and_close(int fd) {
    std::array<char, LINE_MAX> text{};
    CHECK(read(fd, text.data(), text.size() - 1) > 0);
    close(fd);
    return text.data();
}

void check_opening() {
    CHECK(read_and_close(open(kFile, O_RDONLY)) == "Ethernet\n");
    CHECK(read_and_close(open("//sys//class/infiniband/ronic1/node_type", O_RDONLY)) == "1: CA\n");
    const int folder = openat(AT_FDCWD, kDevice, O_RDONLY | O_DIRECTORY);
    CHECK(read_and_close(openat(folder, "ports/1/link_layer", O_RDONLY)) == "Ethernet\n");
    close(folder);
    FILE* stream = std::fopen(kFile, "r");
    CHECK(stream != nullptr && std::fgetc(stream) == 'E');
    stream = std::freopen("/sys/class/infiniband_verbs/uverbs1/ibdev", "r", stream);
    CHECK(stream != nullptr && std::fgetc(stream) == 'r');
    std::fclose(stream);
}

void check_status() {
    struct stat status{};
    CHECK(stat(kDevice, &status) == 0 && S_ISDIR(status.st_mode));
    CHECK(lstat(kDevice, &status) == 0 && S_ISLNK(status.st_mode));
    CHECK(lstat(kNode, &status) == 0 && S_ISCHR(status.st_mode));
    CHECK(fstatat(AT_FDCWD, kFile, &status, 0) == 0 && S_ISREG(status.st_mode));
    CHECK(old_stat(1, kNode, &status) == 0 && S_ISCHR(status.st_mode));
    CHECK(old_lstat(1, kDevice, &status) == 0 && S_ISLNK(status.st_mode));
    CHECK(old_fstatat(1, AT_FDCWD, kFile, &status, 0) == 0 && S_ISREG(status.st_mode));
    struct statx extended{};
    CHECK(statx(AT_FDCWD, kNode, 0, STATX_TYPE, &extended) == 0 && S_ISCHR(extended.stx_mode));
    CHECK(access(kNode, R_OK | W_OK) == 0);
    CHECK(faccessat(AT_FDCWD, kFile, R_OK, 0) == 0);
    CHECK(eaccess(kFile, R_OK) == 0);
}

void check_what_is_missing() {
    CHECK(access("/dev/infiniband/uverbs2", F_OK) != 0 && errno == ENOENT);
    CHECK(realpath("/dev/infiniband/uverbs2", nullptr) == nullptr && errno == ENOENT);
    CHECK(opendir("/sys/class/infiniband/ronic2") == nullptr && errno == ENOENT);
    const std::string too_long = kClass + std::string(PATH_MAX, '/');
    CHECK(access(too_long.c_str(), F_OK) != 0 && errno == ENAMETOOLONG);
}

void check_listing() {
    Names names;
    DIR* folder = opendir(kClass);
    CHECK(folder != nullptr);
    while (const dirent* entry = readdir(folder)) {
        names.insert(entry->d_name);
    }
    closedir(folder);
    CHECK(names == Names({".", "..", "ronic0", "ronic1"}));

    dirent** entries = nullptr;
    const int count = scandir("/dev/infiniband", &entries, nullptr, alphasort);
    CHECK(count > 0 && std::string(entries[count - 1]->d_name) == "uverbs1");
    for (int index = 0; index < count; ++index) {
        std::free(entries[index]);
    }
    std::free(static_cast<void*>(entries));

    glob_t found{};
    CHECK(glob("/sys/class/infiniband/*/ports/?/link_layer", 0, nullptr, &found) == 0);
    CHECK(found.gl_pathc == 2 && std::string(found.gl_pathv[1]) == kFile);
    globfree(&found);
}

void check_links() {
    std::array<char, PATH_MAX> path{};
    CHECK(readlink(kDevice, path.data(), path.size() - 1) > 0);
    CHECK((fs::path(kClass) / path.data()).lexically_normal() == kCanonical);
    CHECK(readlink(kNode, path.data(), path.size()) < 0 && errno == EINVAL);
    CHECK(realpath(kNode, path.data()) != nullptr && std::string(path.data()) == kNode);
    // Mooncake's way to a device's NUMA node.
    CHECK(realpath("/sys/class/infiniband/ronic1/../..", path.data()) != nullptr);
    int node = INT_MIN;
    std::ifstream(fs::path(path.data()) / "numa_node") >> node;
    CHECK(node == 0 || node == -1);
}

void check_filesystem_library() {
    CHECK(fs::canonical(kDevice) == kCanonical);
    CHECK(fs::canonical("/dev/infiniband/.") == "/dev/infiniband");
    CHECK(fs::canonical(kNode) == kNode);
    CHECK(fs::is_character_file(kNode));
    Names files;
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(kDevice)) {
        files.insert(entry.path());
    }
    CHECK(files.contains(kFile));
    fs::current_path(kDevice);
    CHECK(fs::exists("ports/1/gids/0"));
}

// "NAME ADDRESS NETMASK" of each IPv4 address that is not marked as a loopback's.
Names outward_addresses() {
    const auto text = [](const sockaddr* address) {
        return std::string(inet_ntoa(reinterpret_cast<const sockaddr_in*>(address)->sin_addr));
    };
    ifaddrs* list = nullptr;
    CHECK(getifaddrs(&list) == 0);
    Names addresses;
    for (const ifaddrs* entry = list; entry != nullptr; entry = entry->ifa_next) {
        if (entry->ifa_addr != nullptr && entry->ifa_addr->sa_family == AF_INET &&
            (entry->ifa_flags & IFF_LOOPBACK) == 0) {
            CHECK(if_nametoindex(entry->ifa_name) != 0);
            addresses.insert(std::string(entry->ifa_name) + ' ' + text(entry->ifa_addr) + ' ' +
                             text(entry->ifa_netmask));
        }
    }
    freeifaddrs(list);
    return addresses;
}

void check_interfaces() {
    Names expected = outward_addresses();
    CHECK(expected.insert("lo:ronic0 127.77.0.1 255.0.0.0").second);
    CHECK(expected.insert("lo:ronic1 127.77.0.2 255.0.0.0").second);
    ibv_device** devices = ibv_get_device_list(nullptr);
    CHECK(devices != nullptr && devices[0] != nullptr);
    ibv_context* context = ibv_open_device(devices[0]);
    CHECK(context != nullptr);
    CHECK(outward_addresses() == expected);
    ibv_close_device(context);
    ibv_free_device_list(devices);
}

}  // namespace

int main() {
    check_opening();
    check_status();
    check_what_is_missing();
    check_listing();
    check_links();
    check_filesystem_library();
    check_interfaces();
    std::puts("all found");
}
