#include "app/trial.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>
#include <filesystem>

#include "app/virtual_run.h"
#include "base/check.h"
#include "base/descriptor.h"

namespace ronic::app {
namespace {

constexpr size_t kKeptOutputBytes = size_t{64} * 1024;
constexpr int kTrialLookEveryMs = 50;
constexpr std::chrono::seconds kTimeToCleanUp{2};
constexpr int kNotStartedStatus = 126;

// Everything that the child needs, since it may not allocate after a fork among threads.
class Launch {
public:
    explicit Launch(std::vector<std::string> arguments) : words_(std::move(arguments)) {
        words_.insert(words_.begin(), std::filesystem::read_symlink("/proc/self/exe"));
        pointers_.resize(words_.size() + 1);
        std::ranges::transform(words_, pointers_.begin(), [](auto& word) { return word.data(); });
    }

    [[noreturn]] void become_child(int output) const {
        setsid();
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        sigset_t none;
        sigemptyset(&none);
        sigprocmask(SIG_SETMASK, &none, nullptr);
        dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
        dup2(output, STDOUT_FILENO);
        dup2(output, STDERR_FILENO);
        execv(pointers_.front(), pointers_.data());
        constexpr std::string_view kWhy = "ronic: the run could not be started\n";
        [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, kWhy.data(), kWhy.size());
        _exit(kNotStartedStatus);
    }

private:
    std::vector<std::string> words_;
    std::vector<char*> pointers_;
};

class RunningTrial {
public:
    explicit RunningTrial(const Launch& launch) {
        auto [our_end, childs_end] = make_pipe();
        output_ = std::move(our_end);
        fcntl(output_.get(), F_SETFL, O_NONBLOCK);
        pid_ = checked(fork(), "fork");
        if (pid_ == 0) {
            launch.become_child(childs_end.get());
        }
        process_ = Descriptor(static_cast<int>(syscall(SYS_pidfd_open, pid_, 0)));
    }

    // Collects its output meanwhile. Returns whether it has ended.
    bool wait(std::chrono::seconds limit, const std::atomic<bool>& cancelled) {
        const auto deadline = std::chrono::steady_clock::now() + limit;
        while (!has_ended() && !cancelled && std::chrono::steady_clock::now() < deadline) {
            std::array<pollfd, 2> watched = {{{output_.get(), POLLIN}, {process_.get(), POLLIN}}};
            poll(watched.data(), watched.size(), kTrialLookEveryMs);
            read_output();
        }
        return has_ended();
    }

    // It is not reaped before finish(), so until then its number names nobody else.
    void signal_group(int number) const {
        kill(-pid_, number);
        kill(pid_, number);
    }

    TrialResult finish() && {
        signal_group(SIGKILL);
        TEMP_FAILURE_RETRY(waitpid(pid_, &result_.wait_status, 0));
        read_output();
        return std::move(result_);
    }

private:
    bool has_ended() const {
        siginfo_t info{};
        return waitid(P_PID, pid_, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid != 0;
    }

    // One read takes all that a pipe holds.
    void read_output() {
        std::string& text = result_.output;
        const size_t before = text.size();
        text.resize(before + kKeptOutputBytes);
        const ssize_t size = read(output_.get(), &text[before], kKeptOutputBytes);
        text.resize(before + std::max<ssize_t>(size, 0));
        if (size == 0) {
            output_ = {};
        }
        if (text.size() > kKeptOutputBytes) {
            text.erase(0, text.size() - kKeptOutputBytes);
            result_.output_was_cut = true;
        }
    }

    Descriptor output_;
    Descriptor process_;
    pid_t pid_ = 0;
    TrialResult result_;
};

}  // namespace

std::string TrialResult::ending() const {
    if (timed_out) {
        return "ran past --timeout";
    }
    if (WIFSIGNALED(wait_status)) {
        return fmt::format("died of SIG{}", sigabbrev_np(WTERMSIG(wait_status)) != nullptr
                                                ? sigabbrev_np(WTERMSIG(wait_status))
                                                : "RT");
    }
    if (WEXITSTATUS(wait_status) == kGivenUpStatus) {
        return fmt::format("could not go on, or timed out (status {})", kGivenUpStatus);
    }
    return fmt::format("exited with status {}", WEXITSTATUS(wait_status));
}

TrialResult run_trial(std::vector<std::string> arguments, std::chrono::seconds limit,
                      const std::atomic<bool>& cancelled) {
    const Launch launch(std::move(arguments));
    RunningTrial trial(launch);
    const bool in_time = trial.wait(limit, cancelled);
    if (!in_time) {
        // A launcher such as mpirun then ends the processes that have left the group.
        trial.signal_group(SIGTERM);
        trial.wait(kTimeToCleanUp, std::atomic<bool>(false));
    }
    TrialResult result = std::move(trial).finish();
    result.timed_out = !in_time;
    return result;
}

}  // namespace ronic::app
