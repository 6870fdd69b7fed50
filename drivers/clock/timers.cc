#include "drivers/clock/timers.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <vector>

#include "base/check.h"

namespace ronic::virtual_clock {
namespace {

bool has_been_closed(const Timers::Timer& timer) {
    pollfd write_end{.fd = timer.pipe.get()};
    return timer.pipe.valid() && poll(&write_end, 1, 0) > 0;
}

void send_timer_signal(const Timers::Key& key, const Timers::Timer& timer) {
    if (key.number == Timers::Key::kAlarm) {
        kill(key.process, SIGALRM);
        return;
    }
    siginfo_t signal{};
    signal.si_signo = timer.signal;
    signal.si_code = SI_TIMER;
    signal.si_timerid = static_cast<int>(key.number);
    signal.si_value = timer.value;
    if (timer.thread != 0) {
        syscall(SYS_rt_tgsigqueueinfo, key.process, timer.thread, timer.signal, &signal);
    } else {
        syscall(SYS_rt_sigqueueinfo, key.process, timer.signal, &signal);
    }
}

}  // namespace

Timers::Timer* Timers::find(const Key& key) {
    const auto found = timers_.find(key);
    return found != timers_.end() ? &found->second : nullptr;
}

Timers::Timer& Timers::add(const Key& key, Timer timer) {
    return timers_.try_emplace(key, std::move(timer)).first->second;
}

Descriptor Timers::add_file(clockid_t clock, bool nonblocking) {
    if (timers_.size() > 2 * size_after_removing_) {
        remove_closed_files();
    }
    std::array<Descriptor, 2> ends = make_pipe(nonblocking ? O_NONBLOCK : 0);
    Descriptor programs = std::move(ends[0]);
    Timer timer{.clock = clock, .pipe = std::move(ends[1])};
    struct stat file{};
    checked(fstat(programs.get(), &file), "fstat");
    add({.number = static_cast<int64_t>(file.st_ino)}, std::move(timer));
    return programs;
}

Timers::Timer* Timers::find_file(const struct stat& file) {
    return S_ISFIFO(file.st_mode) ? find({.number = static_cast<int64_t>(file.st_ino)}) : nullptr;
}

uint64_t Timers::take_expiries(Timer& timer, int copy) {
    // The program shares the pipe, and may have emptied it in a way that we do not see.
    if (pollfd readable{copy, POLLIN}; poll(&readable, 1, 0) > 0) {
        char token = 0;
        checked(read(copy, &token, sizeof token), "reading a timer");
    }
    return std::exchange(timer.expiries, 0);
}

void Timers::set(const Key& key, const Setting& setting) {
    Timer& timer = timers_.at(key);
    due_.erase({timer.setting.due, key});
    timer.setting = setting;
    if (setting.due != kNever) {
        due_.emplace(setting.due, key);
    }
}

void Timers::remove(const Key& key) {
    set(key, {});
    timers_.erase(key);
}

void Timers::remove_all_of(pid_t process, bool keep_alarm) {
    auto next = timers_.lower_bound({process, keep_alarm ? 0 : Key::kAlarm});
    while (next != timers_.end() && next->first.process == process) {
        remove(Key((next++)->first));
    }
}

void Timers::remove_closed_files() {
    for (auto next = timers_.begin(); next != timers_.end();) {
        if (const auto& [key, timer] = *next++; has_been_closed(timer)) {
            remove(Key(key));
        }
    }
    size_after_removing_ = timers_.size();
}

bool Timers::fire_due(Instant now) {
    bool signalled = false;
    while (next_due() <= now) {
        const Key key = due_.begin()->second;
        Timer& timer = timers_.at(key);
        const auto [due, interval] = timer.setting;
        const int64_t expiries = interval > Nanos{} ? 1 + ((now - due) / interval) : 1;
        set(key, {interval > Nanos{} ? due + (expiries * interval) : kNever, interval});
        if (has_been_closed(timer)) {
            remove(key);
        } else if (timer.pipe.valid()) {
            if (std::exchange(timer.expiries, timer.expiries + expiries) == 0) {
                checked(write(timer.pipe.get(), "", 1), "writing a timer");
            }
        } else if (timer.signal != 0) {
            send_timer_signal(key, timer);
            signalled = true;
        }
    }
    return signalled;
}

}  // namespace ronic::virtual_clock
