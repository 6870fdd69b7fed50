#include "drivers/clock/outside.h"

#include <fmt/chrono.h>
#include <sys/syscall.h>

#include <algorithm>

#include "drivers/clock/counter_trap.h"

namespace ronic::virtual_clock {
namespace {

// The clock may be this far ahead, so that the threads are not looked through for each event.
constexpr Nanos kHeadStart = std::chrono::microseconds(100);

constexpr Nanos kNoticeableHold = std::chrono::seconds(1);
constexpr std::chrono::seconds kPatienceOfAWatch(5);

bool has_file_first(const Call& call) {
    constexpr std::array kCalls = {SYS_connect, SYS_recvfrom, SYS_recvmsg, SYS_sendmsg,
                                   SYS_sendto,  SYS_write,    SYS_writev};
    return std::ranges::count(kCalls, call.number) != 0;
}

}  // namespace

bool Outside::may_wake(const Thread& thread) const {
    if (thread.state == Thread::State::kInKernel) {
        return keeps_in_kernel(thread);
    }
    return std::ranges::any_of(files_awaited_by(thread), [&](const Descriptor& copy) {
        struct stat file{};
        return inputs.has(copy.get()) || (fstat(copy.get(), &file) == 0 && connections.has(file));
    });
}

bool Outside::keeps_in_kernel(const Thread& thread) const {
    const Call& call = thread.call;
    const std::string path = fmt::format("/proc/{}/fd/{}", thread.id, call.integer(0));
    struct stat file{};
    return has_file_first(call) &&
           proc_file(thread.id, "syscall").starts_with(fmt::format("{} ", call.number)) &&
           stat(path.c_str(), &file) == 0 && (inputs.is_inherited(file) || connections.has(file));
}

std::optional<Outside::Reason> Outside::find_reason() {
    if (const std::optional<std::string> connection = connections.find_open()) {
        return Reason{*connection + ", outside the command"};
    }
    std::optional<Reason> watch;
    for (const auto& [number, thread] : roster_.all()) {
        const Inputs::Interest interest = inputs.interest_of(*thread);
        if (interest == Inputs::Interest::kAwaits) {
            return Reason{thread->description() + " waits for input"};
        }
        if (interest == Inputs::Interest::kWatches && watched_for_ < kPatienceOfAWatch) {
            watch = {thread->description() + " watches its input", true};
        }
    }
    return watch;
}

std::optional<Nanos> Outside::hold_before(Instant now, Instant time) {
    const Instant real = real_now();
    if (std::exchange(has_had_turn_, false)) {
        lag_ = std::max(lag_, real - now);
    }
    const Nanos left = (time - real) + lag_;
    if (left > kHeadStart) {
        reason_ = find_reason();
        if (reason_) {
            held_before_ = time;
            return left;
        }
        lag_ = real - time;
    }
    if (!reason_ || time >= held_before_) {
        held_in_a_row_ = {};
    }
    return std::nullopt;
}

std::optional<Instant> Outside::note_held(Nanos duration) {
    held_in_a_row_ += duration;
    (reason_->only_watches ? watched_for_ : held_in_all_) += duration;
    if (reason_->only_watches && watched_for_ >= kPatienceOfAWatch) {
        log_(fmt::format(
            "WARNING: {}, but none has come for {}, so the clock no longer waits for it",
            reason_->text, kPatienceOfAWatch));
    }
    if (held_in_all_ >= kNoticeableHold && !std::exchange(has_told_, true)) {
        log_(fmt::format("WARNING: {}, so the clock runs no faster than real time", reason_->text));
    }
    if (held_in_a_row_ < kNoticeableHold) {
        return std::nullopt;
    }
    return real_now() - lag_;
}

}  // namespace ronic::virtual_clock
