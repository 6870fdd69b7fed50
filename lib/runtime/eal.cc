#include "runtime/eal.h"

#include <fmt/format.h>
#include <rte_eal.h>
#include <rte_errno.h>
#include <rte_interrupts.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <cstdlib>
#include <future>
#include <stdexcept>

#include "base/units.h"
#include "runtime/hugepages.h"

namespace ronic::runtime {
namespace {

// EAL makes its runtime folder even when it will put nothing there, and carries on if it cannot.
// Nobody can make a folder under this path.
constexpr const char* kNoRuntimeFolder = "/dev/null";

// Leaves out the complaints that kNoRuntimeFolder provokes.
std::string without_folder_complaints(std::string said) {
    for (size_t at = 0; (at = said.find(kNoRuntimeFolder)) != std::string::npos;) {
        const size_t start = said.rfind('\n', at);
        said.erase(start, said.find('\n', at) - start);
    }
    return said;
}

std::string hugepage_advice(const EalNeeds& needs) {
    constexpr size_t kKibi = 1024;
    const size_t needed = mebibytes_needed(needs);
    const size_t free = free_hugepage_bytes(kHugepagePools) / (kKibi * kKibi);
    std::string steps = fmt::format(
        "This configuration needs {} MiB of hugepages, and {} MiB are free", needed, free);
    if (free < needed) {
        steps += fmt::format("; reserve more with `sudo dpdk-hugepages.py --setup {}G`.",
                             divide_up(needed, kKibi));
    } else {
        steps += "; check that you may use them, and that the lcores' NUMA nodes have them.";
    }
    for (const std::string& device : needs.pci_devices) {
        steps += fmt::format(" Check that `dpdk-devbind.py --status` gives {} to DPDK.", device);
    }
    return steps;
}

std::string advice(const EalNeeds& needs, const EalArguments& arguments, int error) {
    if (error == EINVAL && !needs.user_arguments.empty()) {
        return "Check the EAL arguments after --; `ronic daemon -- --help` lists them.";
    }
    if (arguments.hugepages) {
        return hugepage_advice(needs);
    }
    return "Check the limits on memory, file size, open files and threads (`ulimit -a`), and that "
           "/proc and /sys are mounted. `ronic daemon -- --log-level=debug` says more.";
}

// EAL never ends its interrupt thread, and unmaps memory that the thread reads whenever it wakes.
// So one last interrupt puts the thread to sleep for good.
void clean_up() {
    static std::promise<void> asleep;
    const auto sleep_for_good = [](void* /*unused*/) {
        asleep.set_value();
        while (true) {
            pause();
        }
    };
    const std::future<void> has_fallen_asleep = asleep.get_future();
    // It stays open, since the thread aborts if one of its files has gone.
    const int raised = eventfd(1, EFD_CLOEXEC);
    rte_intr_handle* last = rte_intr_instance_alloc(RTE_INTR_INSTANCE_F_PRIVATE);
    const bool registered = last != nullptr && rte_intr_fd_set(last, raised) == 0 &&
                            rte_intr_type_set(last, RTE_INTR_HANDLE_EXT) == 0 &&
                            rte_intr_callback_register(last, sleep_for_good, nullptr) == 0;
    rte_intr_instance_free(last);
    constexpr std::chrono::seconds kPatience(5);
    if (registered && has_fallen_asleep.wait_for(kPatience) == std::future_status::ready) {
        rte_eal_cleanup();
    }
}

}  // namespace

Eal::Eal(const EalNeeds& needs) : arguments_(eal_arguments(needs)) {
    if (!arguments_.quiet) {
        EalLog::stop_holding();
    }
    if (!arguments_.runtime_files) {
        setenv("RUNTIME_DIRECTORY", kNoRuntimeFolder, 1);
    }
    const std::string command_line = fmt::to_string(fmt::join(arguments_.words, " "));
    std::vector<char*> words;
    words.reserve(arguments_.words.size() + 1);
    for (std::string& word : arguments_.words) {
        words.push_back(word.data());
    }
    const auto count = static_cast<int>(words.size());
    words.push_back(nullptr);

    const int parsed = rte_eal_init(count, words.data());
    const int error = rte_errno;
    const std::string said = without_folder_complaints(log_.take());
    if (parsed < 0) {
        throw std::runtime_error(fmt::format("DPDK's EAL did not start, as `{}`{}\n{}",
                                             command_line, said, advice(needs, arguments_, error)));
    }
    if (parsed + 1 < count) {
        clean_up();
        throw std::runtime_error(
            fmt::format("'{}' is not an EAL option; to run a command, use `ronic run -- COMMAND`",
                        words[parsed + 1]));
    }
}

Eal::~Eal() {
    clean_up();
}

}  // namespace ronic::runtime
