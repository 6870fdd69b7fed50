#include "drivers/clock/programs.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

namespace ronic::virtual_clock {
namespace {

constexpr std::array<std::string_view, 5> kDebuggers = {"gdb", "gdbserver", "lldb", "lldb-server",
                                                        "strace"};

using Code = std::array<uint8_t, 8>;

// mov eax, NUMBER; syscall; ret
constexpr Code system_call(uint8_t number) {
    return {0xb8, number, 0, 0, 0, 0x0f, 0x05, 0xc3};
}

// mov rax, -ENOSYS; ret
constexpr Code kNotThere = {0x48, 0xc7, 0xc0, static_cast<uint8_t>(-ENOSYS),
                            0xff, 0xff, 0xff, 0xc3};

constexpr auto kReplacements = std::to_array<std::pair<const char*, Code>>({
    {"__vdso_clock_gettime", system_call(SYS_clock_gettime)},
    {"__vdso_gettimeofday", system_call(SYS_gettimeofday)},
    {"__vdso_time", system_call(SYS_time)},
    {"__vdso_getrandom", kNotThere},
});

// The vDSO reads the clocks without entering the kernel. Ours has the same layout as the program's.
bool replace_vdso(pid_t process, const std::string& maps) {
    const size_t name = maps.find("[vdso]");
    if (name == std::string::npos) {
        return !maps.empty();
    }
    constexpr int kHexadecimal = 16;
    const uint64_t start = std::strtoull(&maps[maps.rfind('\n', name) + 1], nullptr, kHexadecimal);
    const Descriptor memory(open(fmt::format("/proc/{}/mem", process).c_str(), O_RDWR | O_CLOEXEC));
    void* own = dlopen("linux-vdso.so.1", RTLD_LAZY | RTLD_NOLOAD);
    return own != nullptr && std::ranges::all_of(kReplacements, [&](const auto& replacement) {
               const auto& [symbol, code] = replacement;
               const auto function = reinterpret_cast<uint64_t>(dlsym(own, symbol));
               const auto place = static_cast<off_t>(start + function - getauxval(AT_SYSINFO_EHDR));
               return function == 0 || pwrite(memory.get(), code.data(), code.size(), place) > 0;
           });
}

// A program chooses its own name, which will be printed on someone's terminal.
std::string printable_name(pid_t process) {
    std::string name = proc_file(process, "comm");
    std::erase_if(name, [](unsigned char letter) { return std::isprint(letter) == 0; });
    return name;
}

}  // namespace

void greet_program(Scene& scene, Thread& thread) {
    Process& process = *thread.process;
    process.starting_program = false;
    process.name = printable_name(process.id);
    scene.timers.remove_all_of(process.id, true);
    // Its other threads have ended, and the parent of a vfork goes on.
    scene.signals_sent = true;

    if (std::ranges::find(kDebuggers, process.name) != kDebuggers.end()) {
        process.in_real_time = true;
        process.debugger = process.id;
        scene.has_debugger = true;
        return;
    }
    // What a debugger starts without tracing it, such as a shell, must run while time stands.
    process.in_real_time = process.in_real_time && status_of(process.id).tracer == 0;
    if (process.in_real_time) {
        return;
    }
    const std::string maps = proc_file(process.id, "maps");
    process.has_library = maps.find("/libronic-clock.so") != std::string::npos;
    if (!replace_vdso(process.id, maps)) {
        scene.name(thread, "keeps the daemon out of its memory, so its clocks may be wrong");
    } else if (process.name.starts_with("valgrind")) {
        scene.name(thread, "cannot be held to the clock, and its verbs will not work");
    } else if (!process.has_library) {
        scene.name(thread,
                   "is linked statically or has lost LD_PRELOAD, so its timestamp counter is real, "
                   "and its spins on memory are not seen");
    }
}

}  // namespace ronic::virtual_clock
