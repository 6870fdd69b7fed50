// Reading, writing and waiting for descriptors. The daemon watches copies of the program's, and
// lets a call go to the kernel only once it will not wait there.

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/time.h>

#include <algorithm>
#include <climits>

#include "base/check.h"
#include "drivers/clock/calls/calls.h"

namespace ronic::virtual_clock {
namespace {

using Files = std::vector<Wait::File>;

// Linux's default for fs.nr_open.
constexpr uint64_t kMostFiles = 1 << 20;

// SYS_epoll_pwait2, of Linux 5.11.
constexpr int kEpollPwait2 = 441;

struct Patience {
    Instant deadline = kNever;
    std::optional<SignalSet> blocked;
};

Instant deadline_in_ms(const Thread& thread, int timeout) {
    return timeout < 0 ? kNever : thread.called_at + std::chrono::milliseconds(timeout);
}

Files copies_of(const Process& process, std::span<const pollfd> wanted) {
    Files files;
    for (const pollfd& one : wanted) {
        if (one.fd >= 0) {
            files.push_back({process.copy_of(one.fd), static_cast<uint16_t>(one.events), one.fd});
        }
    }
    return files;
}

// Fills in `revents`, and returns how many have any.
int poll_copies(const Files& files, std::span<pollfd> wanted) {
    std::vector<pollfd> ours(wanted.begin(), wanted.end());
    auto file = files.begin();
    for (pollfd& one : ours) {
        one.fd = one.fd >= 0 ? (file++)->copy.get() : -1;
    }
    const int ready = checked(poll(ours.data(), ours.size(), 0), "poll");
    for (size_t index = 0; index < ours.size(); ++index) {
        wanted[index].revents = ours[index].revents;
    }
    return ready;
}

// For a call that has found none of its files ready. `timed_out` is its result in the end.
Verdict wait_for_files(Scene& scene, Thread& thread, Files files, const Patience& patience,
                       Verdict timed_out) {
    if (scene.now >= patience.deadline) {
        return found_nothing(scene, thread, std::move(timed_out), std::move(files));
    }
    if (thread.wake == Wake::kSignal) {
        // Only the kernel can run the handler under the call's own mask.
        return patience.blocked ? Verdict(PassOn{}) : Answer{-EINTR};
    }
    return Wait{patience.deadline, std::move(files), std::nullopt, patience.blocked};
}

Verdict poll_list(Scene& scene, Thread& thread, const Patience& patience) {
    const uint64_t address = thread.call.arguments[0];
    const auto count = static_cast<uint32_t>(thread.call.arguments[1]);
    require(count <= kMostFiles, EINVAL, "too many descriptors");
    std::vector<pollfd> wanted(count);
    thread.read(address, std::as_writable_bytes(std::span(wanted)));
    Files files = copies_of(*thread.process, wanted);
    const int ready = poll_copies(files, wanted);
    thread.write(address, std::as_bytes(std::span(wanted)));
    if (ready != 0) {
        note_progress(thread, scene.now);
        return Answer{ready};
    }
    return wait_for_files(scene, thread, std::move(files), patience, Answer{});
}

Verdict poll_for_ms(Scene& scene, Thread& thread) {
    return poll_list(scene, thread, {deadline_in_ms(thread, thread.call.integer(2))});
}

Verdict poll_with_mask(Scene& scene, Thread& thread) {
    const auto& arguments = thread.call.arguments;
    return poll_list(
        scene, thread,
        {deadline_after(thread, arguments[2]), thread.read_if_given<SignalSet>(arguments[3])});
}

// The three sets of select(), as a list for poll().
class Selection {
public:
    explicit Selection(const Thread& thread) : thread_(thread) {
        const int count = thread.call.integer(0);
        require(count >= 0, EINVAL, "a negative count");
        words_ = divide_up<uint64_t>(std::min<uint64_t>(count, kMostFiles), kBits);
        for (size_t set = 0; set < kEvents.size(); ++set) {
            std::vector<uint64_t> bits(address_of(set) != 0 ? words_ : 0);
            thread.read(address_of(set), std::as_writable_bytes(std::span(bits)));
            for (int fd = 0; fd < count && static_cast<size_t>(fd) < bits.size() * kBits; ++fd) {
                if (((bits[fd / kBits] >> (fd % kBits)) & 1) != 0) {
                    wanted.push_back({fd, kEvents[set]});
                }
            }
        }
    }

    // A hang-up or an error, which poll() reports unasked, is not in every set.
    static bool is_ready(const pollfd& one) {
        const int unasked =
            (one.events == POLLIN ? POLLHUP : 0) | (one.events != POLLPRI ? POLLERR : 0);
        return (one.revents & (one.events | unasked)) != 0;
    }

    void write_back() const {
        for (size_t set = 0; set < kEvents.size(); ++set) {
            std::vector<uint64_t> bits(address_of(set) != 0 ? words_ : 0);
            for (const pollfd& one : wanted) {
                if (one.events == kEvents[set] && is_ready(one)) {
                    bits[one.fd / kBits] |= uint64_t{1} << (one.fd % kBits);
                }
            }
            thread_.write(address_of(set), std::as_bytes(std::span(bits)));
        }
    }

    std::vector<pollfd> wanted;

private:
    static constexpr int kBits = 64;
    static constexpr std::array<int16_t, 3> kEvents = {POLLIN, POLLOUT, POLLPRI};

    uint64_t address_of(size_t set) const { return thread_.call.arguments[1 + set]; }

    const Thread& thread_;
    size_t words_ = 0;
};

// The call tells the program what is left of its timeout, in the form that `Convert` gives.
template <auto kConvert>
Verdict select_sets(Scene& scene, Thread& thread, const Patience& patience) {
    Selection selection(thread);
    Files files = copies_of(*thread.process, selection.wanted);
    poll_copies(files, selection.wanted);
    const long ready = std::ranges::count_if(selection.wanted, Selection::is_ready);
    Verdict verdict = Answer{ready};
    if (ready == 0) {
        // One that has hung up would end every wait at once.
        for (size_t index = files.size(); index-- != 0;) {
            if (selection.wanted[index].revents != 0) {
                files.erase(files.begin() + static_cast<ptrdiff_t>(index));
            }
        }
        verdict = wait_for_files(scene, thread, std::move(files), patience, Answer{});
    } else {
        note_progress(thread, scene.now);
    }
    if (const auto* answer = std::get_if<Answer>(&verdict)) {
        if (answer->result >= 0) {
            selection.write_back();
        }
        if (patience.deadline != kNever) {
            const Nanos left = std::max(patience.deadline - scene.now, Nanos{});
            thread.write_if_given(thread.call.arguments[4], kConvert(left));
        }
    }
    return verdict;
}

Verdict select_for_us(Scene& scene, Thread& thread) {
    const auto timeout = thread.read_if_given<timeval>(thread.call.arguments[4]);
    return select_sets<to_timeval>(
        scene, thread, {timeout ? after(thread.called_at, to_nanos(*timeout)) : kNever});
}

Verdict select_with_mask(Scene& scene, Thread& thread) {
    const auto& arguments = thread.call.arguments;
    const uint64_t mask = thread.read_if_given<uint64_t>(arguments[5]).value_or(0);
    return select_sets<to_timespec>(
        scene, thread,
        {deadline_after(thread, arguments[4]), thread.read_if_given<SignalSet>(mask)});
}

// The file that is the call's first argument.
Files first_file(const Thread& thread) {
    const std::array wanted = {pollfd{thread.call.integer(0), POLLIN}};
    require(wanted[0].fd >= 0, EBADF, "not a descriptor");
    return copies_of(*thread.process, wanted);
}

bool is_readable(const Files& file) {
    pollfd readable{file[0].copy.get(), POLLIN};
    return poll(&readable, 1, 0) != 0;
}

Verdict wait_for_events(Scene& scene, Thread& thread, const Patience& patience) {
    Files set = first_file(thread);
    if (is_readable(set)) {
        note_progress(thread, scene.now);
        return PassOn{};
    }
    return wait_for_files(scene, thread, std::move(set), patience, Answer{});
}

Verdict epoll_for_ms(Scene& scene, Thread& thread) {
    const Call& call = thread.call;
    const uint64_t mask = call.number == SYS_epoll_pwait ? call.arguments[4] : 0;
    return wait_for_events(
        scene, thread,
        {deadline_in_ms(thread, call.integer(3)), thread.read_if_given<SignalSet>(mask)});
}

Verdict epoll_for_ns(Scene& scene, Thread& thread) {
    const auto& arguments = thread.call.arguments;
    return wait_for_events(
        scene, thread,
        {deadline_after(thread, arguments[3]), thread.read_if_given<SignalSet>(arguments[4])});
}

// By SO_RCVTIMEO, if the file is a socket.
Instant deadline_of_socket(const Thread& thread, int copy) {
    timeval timeout{};
    socklen_t size = sizeof timeout;
    getsockopt(copy, SOL_SOCKET, SO_RCVTIMEO, &timeout, &size);
    const Nanos patience = to_nanos(timeout);
    return patience == Nanos{} ? kNever : after(thread.called_at, patience);
}

// A call with a list of buffers may have any length.
void note_length(Thread& thread) {
    const int number = thread.call.number;
    const bool has_one_buffer =
        number == SYS_read || number == SYS_write || number == SYS_recvfrom || number == SYS_sendto;
    thread.copies_much = !has_one_buffer || thread.call.arguments[2] > PIPE_BUF;
}

// It is stopped only so that it happens in the thread's turn, and at its time.
Verdict give_output(Scene& /*scene*/, Thread& thread) {
    note_length(thread);
    return PassOn{};
}

Verdict take_input(Scene& scene, Thread& thread, Files file, int message_flags) {
    const int copy = file[0].copy.get();
    if (is_readable(file) || (message_flags & (MSG_OOB | MSG_ERRQUEUE)) != 0) {
        note_length(thread);
        note_progress(thread, scene.now);
        return PassOn{};
    }
    const int flags = fcntl(copy, F_GETFL);
    if ((flags & O_NONBLOCK) != 0 || (message_flags & MSG_DONTWAIT) != 0) {
        return found_nothing(scene, thread, PassOn{}, std::move(file));
    }
    // The kernel knows whether the signal's handler wants the call to go on.
    if (thread.wake == Wake::kSignal || (flags & O_ACCMODE) == O_WRONLY) {
        return PassOn{};
    }
    const Instant deadline = deadline_of_socket(thread, copy);
    return scene.now >= deadline ? Verdict(Answer{-EAGAIN}) : Wait{deadline, std::move(file)};
}

bool is_random_device(const struct stat& file) {
    return S_ISCHR(file.st_mode) &&
           (file.st_rdev == makedev(1, 8) || file.st_rdev == makedev(1, 9));
}

Verdict read_file(Scene& scene, Thread& thread) {
    const auto [fd, address, size, fourth, fifth, sixth] = thread.call.arguments;
    Files file = first_file(thread);
    struct stat kind{};
    checked(fstat(file[0].copy.get(), &kind), "fstat");
    if (S_ISREG(kind.st_mode) || size == 0) {
        return PassOn{};
    }
    if (is_random_device(kind)) {
        return Answer{fill_with_random(scene, thread, address, size)};
    }
    if (Timers::Timer* timer = scene.timers.find_file(kind);
        timer != nullptr && is_readable(file)) {
        if (size < sizeof(uint64_t)) {
            return Answer{-EINVAL};
        }
        note_progress(thread, scene.now);
        thread.write_if_given(address, Timers::take_expiries(*timer, file[0].copy.get()));
        return Answer{sizeof(uint64_t)};
    }
    return take_input(scene, thread, std::move(file), 0);
}

template <int kFlagsArgument>
Verdict receive_from_file(Scene& scene, Thread& thread) {
    const int flags = kFlagsArgument != 0 ? thread.call.integer(kFlagsArgument) : 0;
    return take_input(scene, thread, first_file(thread), flags);
}

// TCP would hold small writes back for a real time. A listener's connections inherit the option.
void send_without_delay(int socket) {
    const int on = 1;
    setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
}

// An address of IPv6 has its port in the same place.
bool is_of_ip(const sockaddr_in& address) {
    return address.sin_family == AF_INET || address.sin_family == AF_INET6;
}

Verdict connect_socket(Scene& scene, Thread& thread) {
    const Files file = first_file(thread);
    const int socket = file[0].copy.get();
    if (const auto address = thread.read<sockaddr_in>(thread.call.arguments[1]);
        is_of_ip(address)) {
        send_without_delay(socket);
        thread.connects_to_outside = scene.outside.note_connection(socket, address.sin_port);
    }
    return PassOn{};
}

// A socket may have no port until it listens. To listen again changes nothing.
Verdict listen_on_socket(Scene& scene, Thread& thread) {
    const Files file = first_file(thread);
    const int socket = file[0].copy.get();
    sockaddr_in address{};
    const auto ask_address = [&] {
        socklen_t size = sizeof address;
        checked(getsockname(socket, reinterpret_cast<sockaddr*>(&address), &size), "getsockname");
    };
    ask_address();
    if (is_of_ip(address)) {
        send_without_delay(socket);
        checked(listen(socket, thread.call.integer(1)), "listen");
        ask_address();
        scene.outside.note_listener(address.sin_port);
    }
    return PassOn{};
}

}  // namespace

void name_real_timeout_of_write(Scene& scene, Thread& thread) {
    const int number = thread.call.number;
    if (number != SYS_write && number != SYS_writev && number != SYS_sendto &&
        number != SYS_sendmsg) {
        return;
    }
    timeval timeout{};
    socklen_t size = sizeof timeout;
    try {
        getsockopt(first_file(thread)[0].copy.get(), SOL_SOCKET, SO_SNDTIMEO, &timeout, &size);
    } catch (const std::system_error&) {
        return;  // The write has ended, and the file is closed.
    }
    if (timerisset(&timeout)) {
        thread.waits_in_real_time = true;
        scene.name(thread, "waits to write with SO_SNDTIMEO, whose timeout is in real time");
    }
}

std::span<const CallKind> descriptor_calls() {
    constexpr auto kNoSign = CallKind::Sign::kOfNothing;
    static constexpr auto kCalls = std::to_array<CallKind>({
        {SYS_poll, "poll", poll_for_ms, kNoSign},
        {SYS_ppoll, "ppoll", poll_with_mask, kNoSign},
        {SYS_select, "select", select_for_us, kNoSign},
        {SYS_pselect6, "pselect", select_with_mask, kNoSign},
        {SYS_epoll_wait, "epoll_wait", epoll_for_ms, kNoSign},
        {SYS_epoll_pwait, "epoll_pwait", epoll_for_ms, kNoSign},
        {kEpollPwait2, "epoll_pwait2", epoll_for_ns, kNoSign},
        {SYS_read, "read", read_file, kNoSign},
        {SYS_readv, "readv", receive_from_file<0>, kNoSign},
        {SYS_recvfrom, "recv", receive_from_file<3>, kNoSign},
        {SYS_recvmsg, "recvmsg", receive_from_file<2>, kNoSign},
        {SYS_recvmmsg, "recvmmsg", receive_from_file<3>, kNoSign},
        {SYS_accept, "accept", receive_from_file<0>, kNoSign},
        {SYS_accept4, "accept", receive_from_file<0>, kNoSign},
        {SYS_connect, "connect", connect_socket},
        {SYS_listen, "listen", listen_on_socket},
        {SYS_write, "write", give_output},
        {SYS_writev, "writev", give_output},
        {SYS_sendto, "send", give_output},
        {SYS_sendmsg, "sendmsg", give_output},
        {SYS_shutdown, "shutdown", pass_on},
    });
    return kCalls;
}

}  // namespace ronic::virtual_clock
