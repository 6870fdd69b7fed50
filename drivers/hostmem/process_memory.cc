#include "drivers/hostmem/process_memory.h"

#include <linux/magic.h>
#include <poll.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <filesystem>

#include "base/check.h"

namespace ronic::hostmem {
namespace {

// Pieces as iovecs. The kernel's cost is per remote range, so adjacent pieces share one.
class Batch {
public:
    explicit Batch(std::span<const memory::Piece> pieces) {
        invariant(pieces.size() <= memory::kMaxPieces, "too many pieces for one copy");
        for (const memory::Piece& piece : pieces) {
            add(piece);
        }
    }

    std::span<const iovec> local() const { return {local_.data(), local_count_}; }
    std::span<const iovec> remote() const { return {remote_.data(), remote_count_}; }
    size_t bytes() const { return bytes_; }

    std::span<const iovec> local_of(size_t range) const {
        const size_t end = range + 1 < remote_count_ ? first_local_[range + 1] : local_count_;
        return local().first(end).subspan(first_local_[range]);
    }

private:
    void add(const memory::Piece& piece) {
        if (remote_count_ == 0 || piece.address != end_ || piece.after_the_rest) {
            first_local_[remote_count_] = local_count_;
            remote_[remote_count_++] = {reinterpret_cast<void*>(piece.address), 0};
        }
        remote_[remote_count_ - 1].iov_len += piece.size;
        local_[local_count_++] = {piece.local, piece.size};
        end_ = piece.address + piece.size;
        bytes_ += piece.size;
    }

    // Left uninitialised: a batch is built for every copy, and most are short.
    std::array<iovec, memory::kMaxPieces> local_;
    std::array<iovec, memory::kMaxPieces> remote_;
    std::array<size_t, memory::kMaxPieces> first_local_;
    size_t local_count_ = 0;
    size_t remote_count_ = 0;
    uint64_t end_ = 0;
    size_t bytes_ = 0;
};

// Being in procfs is not enough: reading /proc/kmsg blocks.
bool is_memory_file(int file) {
    std::error_code error;
    const auto path = std::filesystem::read_symlink("/proc/self/fd/" + std::to_string(file), error);
    struct statfs system{};
    return path.filename() == "mem" && fstatfs(file, &system) == 0 &&
           system.f_type == PROC_SUPER_MAGIC;
}

Descriptor open_process(pid_t pid) {
    if (pid == 0) {
        return {};
    }
    Descriptor process(static_cast<int>(syscall(SYS_pidfd_open, pid, 0)));
    const bool unsupported = errno == ENOSYS || errno == EPERM;
    require(process.valid() || unsupported, errno, "watching the client's process");
    return process;
}

}  // namespace

struct ProcessMemory::Direction {
    decltype(&process_vm_readv) by_pid;
    decltype(&preadv) by_file;
};

// Without a pidfd a reused pid would go unnoticed, so the file is preferred then.
ProcessMemory::ProcessMemory(pid_t pid, Descriptor pool, Descriptor memory)
    : pid_(pid),
      pool_(std::move(pool)),
      memory_(std::move(memory)),
      process_(open_process(pid)),
      by_pid_(process_.valid() || !memory_.valid()) {
    require(!memory_.valid() || is_memory_file(memory_.get()), EINVAL,
            "the memory descriptor must be the program's /proc/self/mem");
    require(pid != 0 || memory_.valid(), EPERM,
            "a program in another PID namespace needs /proc mounted");
}

memory::Mapping ProcessMemory::map(uint64_t pool_offset, uint64_t size) {
    return pool_.map(pool_offset, size);
}

bool ProcessMemory::read(std::span<const memory::Piece> pieces) {
    return copy({process_vm_readv, preadv}, pieces);
}

bool ProcessMemory::write(std::span<const memory::Piece> pieces) {
    return copy({process_vm_writev, pwritev}, pieces);
}

bool ProcessMemory::copy(const Direction& direction, std::span<const memory::Piece> pieces) {
    const Batch batch(pieces);
    if (by_pid_.load(std::memory_order_relaxed)) {
        if (has_exited()) {
            return false;
        }
        const ssize_t copied = direction.by_pid(pid_, batch.local().data(), batch.local().size(),
                                                batch.remote().data(), batch.remote().size(), 0);
        if (copied >= 0 || (errno != EPERM && errno != ENOSYS) || !memory_.valid()) {
            return copied == static_cast<ssize_t>(batch.bytes());
        }
        by_pid_.store(false, std::memory_order_relaxed);
    }
    for (size_t range = 0; range < batch.remote().size(); ++range) {
        const iovec& remote = batch.remote()[range];
        const std::span<const iovec> local = batch.local_of(range);
        const ssize_t copied =
            direction.by_file(memory_.get(), local.data(), static_cast<int>(local.size()),
                              reinterpret_cast<off_t>(remote.iov_base));
        if (copied != static_cast<ssize_t>(remote.iov_len)) {
            return false;
        }
    }
    return true;
}

// Once the process has gone its pid may name another, whose memory is none of our business.
bool ProcessMemory::has_exited() const {
    pollfd process{.fd = process_.get(), .events = POLLIN};
    return TEMP_FAILURE_RETRY(poll(&process, 1, 0)) != 0;
}

}  // namespace ronic::hostmem
