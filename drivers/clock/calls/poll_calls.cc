// Waiting for any of several descriptors: poll, select and epoll.

#include <sys/syscall.h>
#include <sys/time.h>

#include <algorithm>

#include "base/check.h"
#include "drivers/clock/calls/calls.h"
#include "drivers/clock/calls/files.h"

namespace ronic::virtual_clock {
namespace {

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
    note_look(thread, files, patience.deadline == kNever);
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
    note_look(thread, files, patience.deadline == kNever);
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

Verdict wait_for_events(Scene& scene, Thread& thread, const Patience& patience) {
    Files set = first_file(thread);
    note_look(thread, set, patience.deadline == kNever);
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

}  // namespace

std::span<const CallKind> poll_calls() {
    constexpr auto kNoSign = CallKind::Sign::kOfNothing;
    static constexpr auto kCalls = std::to_array<CallKind>({
        {SYS_poll, "poll", poll_for_ms, kNoSign},
        {SYS_ppoll, "ppoll", poll_with_mask, kNoSign},
        {SYS_select, "select", select_for_us, kNoSign},
        {SYS_pselect6, "pselect", select_with_mask, kNoSign},
        {SYS_epoll_wait, "epoll_wait", epoll_for_ms, kNoSign},
        {SYS_epoll_pwait, "epoll_pwait", epoll_for_ms, kNoSign},
        {kEpollPwait2, "epoll_pwait2", epoll_for_ns, kNoSign},
    });
    return kCalls;
}

}  // namespace ronic::virtual_clock
