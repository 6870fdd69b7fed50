// The hooks by which a program lists or enters a folder in /sys or /dev. libc opens folders by
// internal calls, which the hooks on open() never see.

#include <dirent.h>
#include <glob.h>
#include <sys/stat.h>

#include "drivers/verbs/hooks/redirect.h"
#include "drivers/verbs/library.h"

namespace ronic::verbs {
namespace {

// Makes glob() look through the hooks, so that it returns the paths as the program knows them.
void use_hooks(glob_t& found) {
    found.gl_opendir = [](const char* path) -> void* { return opendir(path); };
    found.gl_readdir = [](void* folder) { return readdir(static_cast<DIR*>(folder)); };
    found.gl_closedir = [](void* folder) { closedir(static_cast<DIR*>(folder)); };
    found.gl_stat = stat;
    found.gl_lstat = lstat;
}

}  // namespace

RONIC_HOOK(opendir, void* hook_opendir(const char* path)) {
    return with_real_path(path, [](const char* real) { return library.libc.opendir(real); });
}

RONIC_HOOK(scandir, int hook_scandir(const char* path, void* entries, void* filter, void* order)) {
    return with_real_path(
        path, [=](const char* real) { return library.libc.scandir(real, entries, filter, order); });
}

RONIC_HOOK(glob, int hook_glob(const char* pattern, int flags, void* on_error, glob_t* found)) {
    if (found == nullptr || (flags & GLOB_ALTDIRFUNC) != 0 || !shown_path(pattern)) {
        return library.libc.glob(pattern, flags, on_error, found);
    }
    use_hooks(*found);
    const int result = library.libc.glob(pattern, flags | GLOB_ALTDIRFUNC, on_error, found);
    found->gl_flags &= ~GLOB_ALTDIRFUNC;
    return result;
}

RONIC_HOOK(chdir, int hook_chdir(const char* path)) {
    return with_real_path(path, [](const char* real) { return library.libc.chdir(real); });
}

RONIC_HOOK_ALIAS(scandir64, scandir);
RONIC_HOOK_ALIAS(glob64, glob);

}  // namespace ronic::verbs
