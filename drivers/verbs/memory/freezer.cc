#include "drivers/verbs/memory/freezer.h"

#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <pthread.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <cerrno>

namespace ronic::verbs {
namespace {

template <typename Argument>
bool control(int faults, unsigned long request, Argument argument) {
    return syscall(SYS_ioctl, faults, request, &argument) == 0;
}

// The folder has two links, and one more for each thread.
bool is_only_thread() {
    constexpr nlink_t kLinksWithOneThread = 3;
    struct stat status{};
    return stat("/proc/self/task", &status) == 0 && status.st_nlink == kLinksWithOneThread;
}

// The privileged kind also holds back system calls, which otherwise fail with EFAULT.
Descriptor open_faults() {
    for (const int kind : {0, UFFD_USER_MODE_ONLY}) {
        Descriptor faults(static_cast<int>(syscall(SYS_userfaultfd, O_CLOEXEC | kind)));
        const uffdio_api needs{.api = UFFD_API, .features = UFFD_FEATURE_WP_HUGETLBFS_SHMEM};
        if (faults.valid() && control(faults.get(), UFFDIO_API, needs)) {
            return faults;
        }
    }
    return {};
}

uffdio_range to_kernel(Range pages) {
    return {pages.begin, pages.size()};
}

}  // namespace

bool Freezer::prepare() {
    alone_ = is_only_thread();
    if (!alone_ && !faults_) {
        faults_ = open_faults();
    }
    return alone_ || faults_->valid();
}

Freeze::Freeze(const Freezer& freezer, Range pages)
    : faults_(freezer.alone_ ? -1 : freezer.faults_->get()), pages_(pages) {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &signals_);
    watching_ = faults_ >= 0 && watch(UFFDIO_REGISTER_MODE_WP);
}

// Nobody reads the faults: a woken thread tries again, and finds the new pages.
Freeze::~Freeze() {
    if (watching_) {
        set_protected(false);
        control(faults_, UFFDIO_UNREGISTER, to_kernel(pages_));
        control(faults_, UFFDIO_WAKE, to_kernel(pages_));
    }
    pthread_sigmask(SIG_SETMASK, &signals_, nullptr);
}

// Protecting fails on a mapping other than the one that is watched.
bool Freeze::hold() const {
    return faults_ < 0 || (watching_ && set_protected(true));
}

bool Freeze::cover_absence() const {
    return faults_ < 0 || watch(UFFDIO_REGISTER_MODE_WP | UFFDIO_REGISTER_MODE_MISSING);
}

bool Freeze::watch(uint64_t mode) const {
    return control(faults_, UFFDIO_REGISTER, uffdio_register{to_kernel(pages_), mode});
}

bool Freeze::set_protected(bool on) const {
    const uint64_t mode = on ? UFFDIO_WRITEPROTECT_MODE_WP : 0;
    return control(faults_, UFFDIO_WRITEPROTECT, uffdio_writeprotect{to_kernel(pages_), mode});
}

bool caller_depends_on(Range range) {
    // Room for the calls that a swap makes, and for the thread's descriptor.
    const auto near = [&](const void* place) {
        const auto address = reinterpret_cast<uintptr_t>(place);
        return range.overlaps({address - page_size(), address + page_size()});
    };
    return near(__builtin_frame_address(0)) || near(&errno) || near(__builtin_thread_pointer());
}

}  // namespace ronic::verbs
