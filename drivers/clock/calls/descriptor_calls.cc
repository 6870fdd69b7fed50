// Reading and writing descriptors, and connecting sockets.

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/time.h>

#include <algorithm>
#include <climits>

#include "base/check.h"
#include "drivers/clock/calls/calls.h"
#include "drivers/clock/calls/files.h"

namespace ronic::virtual_clock {
namespace {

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

// For a call that names a peer for the socket in its first argument.
void note_peer(Scene& scene, const Thread& thread, uint64_t address, socklen_t size) {
    if (address == 0) {
        return;
    }
    SocketAddress peer{.size = std::min<socklen_t>(size, sizeof peer.storage)};
    thread.read(address, std::as_writable_bytes(std::span(&peer.storage, 1)).first(peer.size));
    scene.outside.connections.note_call(thread, std::move(first_file(thread)[0].copy), peer);
}

Verdict send_to(Scene& scene, Thread& thread) {
    note_peer(scene, thread, thread.call.arguments[4], thread.call.arguments[5]);
    return give_output(scene, thread);
}

Verdict send_message(Scene& scene, Thread& thread) {
    const auto message = thread.read<msghdr>(thread.call.arguments[1]);
    note_peer(scene, thread, reinterpret_cast<uint64_t>(message.msg_name), message.msg_namelen);
    return give_output(scene, thread);
}

// `take` gives the verdict once the file is readable.
Verdict take_input(Scene& scene, Thread& thread, Files file, int message_flags,
                   Handler take = pass_on) {
    const int copy = file[0].copy.get();
    const int flags = fcntl(copy, F_GETFL);
    const bool waits = (flags & O_NONBLOCK) == 0 && (message_flags & MSG_DONTWAIT) == 0;
    note_look(thread, file, waits);
    if (is_readable(file) || (message_flags & (MSG_OOB | MSG_ERRQUEUE)) != 0) {
        note_length(thread);
        note_progress(thread, scene.now);
        return take(scene, thread);
    }
    if (!waits) {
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
    if (scene.outside.inputs.is_inherited(kind)) {
        scene.outside.note_input();
    }
    return take_input(scene, thread, std::move(file), 0);
}

template <int kFlagsArgument>
Verdict receive_from_file(Scene& scene, Thread& thread) {
    const int flags = kFlagsArgument != 0 ? thread.call.integer(kFlagsArgument) : 0;
    return take_input(scene, thread, first_file(thread), flags);
}

// The daemon accepts for the program, since it would not learn of the new socket otherwise.
Verdict hand_over_client(Scene& scene, Thread& thread) {
    const auto [fd, address, size_address, fourth, fifth, sixth] = thread.call.arguments;
    const int flags = thread.call.number == SYS_accept4 ? thread.call.integer(3) : 0;
    const socklen_t room = address != 0 ? thread.read<socklen_t>(size_address) : 0;
    SocketAddress peer;
    Descriptor client(checked(
        accept4(first_file(thread)[0].copy.get(), peer.any(), &peer.size, flags | SOCK_CLOEXEC),
        "accept"));
    if (address != 0) {
        thread.write(address,
                     std::as_bytes(std::span(&peer.storage, 1)).first(std::min(room, peer.size)));
        thread.write_if_given(size_address, peer.size);
    }
    scene.outside.connections.note_accepted(thread, client.get(), peer);
    return AnswerWithFile{std::move(client), (flags & SOCK_CLOEXEC) != 0};
}

Verdict accept_client(Scene& scene, Thread& thread) {
    return take_input(scene, thread, first_file(thread), 0, hand_over_client);
}

// TCP would hold small writes back for a real time. A listener's connections inherit the option.
void send_without_delay(const Thread& thread) {
    const int on = 1;
    setsockopt(first_file(thread)[0].copy.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
}

Verdict connect_socket(Scene& scene, Thread& thread) {
    send_without_delay(thread);
    note_peer(scene, thread, thread.call.arguments[1], thread.call.arguments[2]);
    return PassOn{};
}

Verdict bind_socket(Scene& scene, Thread& thread) {
    scene.outside.connections.note_call(thread, std::move(first_file(thread)[0].copy));
    return PassOn{};
}

// A socket may have no port until it listens.
Verdict listen_on_socket(Scene& scene, Thread& thread) {
    send_without_delay(thread);
    return bind_socket(scene, thread);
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
        {SYS_read, "read", read_file, kNoSign},
        {SYS_readv, "readv", receive_from_file<0>, kNoSign},
        {SYS_recvfrom, "recv", receive_from_file<3>, kNoSign},
        {SYS_recvmsg, "recvmsg", receive_from_file<2>, kNoSign},
        {SYS_recvmmsg, "recvmmsg", receive_from_file<3>, kNoSign},
        {SYS_accept, "accept", accept_client, kNoSign},
        {SYS_accept4, "accept", accept_client, kNoSign},
        {SYS_bind, "bind", bind_socket},
        {SYS_connect, "connect", connect_socket},
        {SYS_listen, "listen", listen_on_socket},
        {SYS_write, "write", give_output},
        {SYS_writev, "writev", give_output},
        {SYS_sendto, "send", send_to},
        {SYS_sendmsg, "sendmsg", send_message},
        {SYS_shutdown, "shutdown", pass_on},
    });
    return kCalls;
}

}  // namespace ronic::virtual_clock
