// Clocks, sleeps, timeouts and timers.
#include <poll.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/timerfd.h>
#include <unistd.h>
#include <x86intrin.h>

#include <array>
#include <csetjmp>
#include <csignal>
#include <thread>

#include "clock_cases/cases.h"

namespace programs {
namespace {

using namespace std::chrono_literals;

int64_t nanoseconds_on(clockid_t clock, bool by_system_call) {
    timespec now{};
    expect_call((by_system_call ? syscall(SYS_clock_gettime, clock, &now)
                                : clock_gettime(clock, &now)) == 0,
                "clock_gettime");
    return (now.tv_sec * std::nano::den) + now.tv_nsec;
}

void expect_near(int64_t actual, int64_t wanted, Where where = Where::current()) {
    if (actual < wanted || actual > wanted + 2000) {
        expect_equal(actual, wanted, "the nanoseconds that a clock moved", where);
    }
}

void every_clock_moves_with_a_sleep() {
    constexpr int64_t kHour = 3600 * std::nano::den;
    for (const clockid_t clock : {CLOCK_REALTIME, CLOCK_MONOTONIC, CLOCK_MONOTONIC_RAW,
                                  CLOCK_MONOTONIC_COARSE, CLOCK_BOOTTIME, CLOCK_TAI}) {
        const int64_t before = nanoseconds_on(clock, false);
        sleep(3600);
        expect_near(nanoseconds_on(clock, true) - before, kHour);
    }
    const time_t seconds = time(nullptr);
    timespec before{};
    timespec after{};
    timespec_get(&before, TIME_UTC);
    const uint64_t ticks = __rdtsc();
    sleep(3600);
    unsigned core = 0;
    expect_near(static_cast<int64_t>(__rdtscp(&core) - ticks), kHour);
    timespec_get(&after, TIME_UTC);
    expect_equal(after.tv_sec - before.tv_sec, 3600, "the seconds of timespec_get");
    expect_equal(time(nullptr) - seconds, 3600, "the seconds of time");
}

void computing_takes_no_time() {
    expect_to_take(0ns, [] {
        for (volatile uint64_t count = 0; count < 100'000'000;) {
            count = count + 1;
        }
    });
    // As compilers write it that turn the comparison into a byte first.
    expect_to_take(0ns, [] {
        uint64_t count = 0;
        uint8_t goes_on = 0;
        asm volatile("1: inc %0; cmp $1500000000, %0; setb %1; test %1, %1; jnz 1b"
                     : "+r"(count), "+q"(goes_on));
    });
}

void a_loop_on_the_clock_ends() {
    expect_to_take(20ms, [] {
        for (const auto end = Clock::now() + 20ms; Clock::now() < end;) {
        }
    });
}

void timeouts_are_virtual() {
    std::array<int, 2> ends{};
    expect_call(socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) == 0, "socketpair");
    pollfd wanted{ends[0], POLLIN};
    expect_to_take(100s, [&] { expect_equal(poll(&wanted, 1, 100'000), 0, "poll"); });

    fd_set readable{};
    FD_SET(ends[0], &readable);
    timeval patience{100, 0};
    expect_to_take(100s, [&] { select(ends[0] + 1, &readable, nullptr, nullptr, &patience); });
    expect(!FD_ISSET(ends[0], &readable) && patience.tv_sec == 0, "select has timed out");

    const int set = epoll_create1(0);
    epoll_event event{.events = EPOLLIN};
    epoll_ctl(set, EPOLL_CTL_ADD, ends[0], &event);
    expect_to_take(100s, [&] { expect_equal(epoll_wait(set, &event, 1, 100'000), 0, "epoll"); });

    patience = {100, 0};
    setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    char byte = 0;
    expect_to_take(100s, [&] { expect(read(ends[0], &byte, 1) < 0 && errno == EAGAIN, "read"); });

    const std::jthread writer([&] {
        sleep(7);
        expect_equal(write(ends[1], "", 1), 1, "write");
    });
    FD_SET(ends[0], &readable);
    expect_to_take(7s, [&] { select(ends[0] + 1, &readable, nullptr, nullptr, &patience); });
    expect(FD_ISSET(ends[0], &readable) && patience.tv_sec >= 92, "select has found the byte");
}

void catch_signal(int number) {
    struct sigaction action{};
    action.sa_handler = [](int /*number*/) {};
    sigaction(number, &action, nullptr);
}

void an_alarm_cuts_a_sleep_short() {
    catch_signal(SIGALRM);
    alarm(10);
    timespec left{60, 0};
    expect_to_take(10s, [&] { expect(nanosleep(&left, &left) < 0 && errno == EINTR, "EINTR"); });
    expect(left.tv_sec == 49 || left.tv_sec == 50, "the rest of the sleep is told");

    const itimerval every{{2, 0}, {2, 0}};
    expect_to_take(6s, [&] {
        setitimer(ITIMER_REAL, &every, nullptr);
        pause();
        pause();
        pause();
    });
}

void timers_fire_on_time() {
    const itimerspec every{{1, 0}, {5, 0}};
    const int file = timerfd_create(CLOCK_MONOTONIC, 0);
    uint64_t expiries = 0;
    expect_to_take(5s, [&] {
        timerfd_settime(file, 0, &every, nullptr);
        expect_equal(read(file, &expiries, sizeof expiries), sizeof expiries, "read");
    });
    usleep(3'500'000);
    expect_equal(read(file, &expiries, sizeof expiries), sizeof expiries, "read");
    expect_equal(static_cast<int64_t>(expiries), 3, "the expiries");
    close(file);

    sigset_t awaited{};
    sigaddset(&awaited, SIGUSR1);
    sigprocmask(SIG_BLOCK, &awaited, nullptr);
    sigevent event{.sigev_value = {42}, .sigev_signo = SIGUSR1, .sigev_notify = SIGEV_SIGNAL};
    timer_t timer{};
    expect_call(timer_create(CLOCK_REALTIME, &event, &timer) == 0, "timer_create");
    siginfo_t signal{};
    const timespec patience{60, 0};
    expect_to_take(5s, [&] {
        timer_settime(timer, 0, &every, nullptr);
        expect_equal(sigtimedwait(&awaited, &signal, &patience), SIGUSR1, "the signal");
    });
    expect_equal(signal.si_value.sival_int, 42, "the timer's value");
    timer_delete(timer);
    expect_to_take(60s, [&] { expect(sigtimedwait(&awaited, &signal, &patience) < 0, "timeout"); });
}

sigjmp_buf after_fault;

void the_counter_works_beside_the_programs_signals() {
    signal(SIGSEGV, [](int /*number*/) { siglongjmp(after_fault, 1); });
    if (sigsetjmp(after_fault, 1) == 0) {
        const volatile int* volatile nowhere = nullptr;
        fail("read %d from a null pointer", *nowhere);
    }
    sigset_t all{};
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, nullptr);
    const uint64_t before = __rdtsc();
    // NOLINTNEXTLINE(bugprone-command-processor): it is the way to exec that is tested.
    expect_equal(system("sleep 2"), 0, "the shell's status");
    expect_near(static_cast<int64_t>(__rdtsc() - before), 2 * std::nano::den);
}

}  // namespace

std::span<const ClockCase> time_cases() {
    static constexpr auto kCases = std::to_array<ClockCase>({
        {"every-clock-moves-with-a-sleep", every_clock_moves_with_a_sleep},
        {"computing-takes-no-time", computing_takes_no_time},
        {"a-loop-on-the-clock-ends", a_loop_on_the_clock_ends},
        {"timeouts-are-virtual", timeouts_are_virtual},
        {"an-alarm-cuts-a-sleep-short", an_alarm_cuts_a_sleep_short},
        {"timers-fire-on-time", timers_fire_on_time},
        {"the-counter-works-beside-the-programs-signals",
         the_counter_works_beside_the_programs_signals},
    });
    return kCases;
}

}  // namespace programs
