#include "drivers/ethdev/hands_off.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <linux/sockios.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include <array>
#include <bit>
#include <cstddef>
#include <future>

namespace ronic::ethdev {
namespace {

// Both calls affect only this thread. Where they fail, the requests reach the kernel as usual.
void ignore_interface_changes() {
    static_assert(std::endian::native == std::endian::little, "the request's low word comes first");
    auto program = std::to_array<sock_filter>({
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_ioctl, 0, 4),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, args[1])),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SIOCSIFFLAGS, 1, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SIOCSIFHWADDR, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO),  // With an errno of zero.
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    });
    const sock_fprog filter{static_cast<uint16_t>(program.size()), program.data()};
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter);
}

}  // namespace

void with_interfaces_unchanged(const std::function<void()>& action) {
    const auto filtered = [&] {
        ignore_interface_changes();
        action();
    };
    std::async(std::launch::async, filtered).get();
}

}  // namespace ronic::ethdev
