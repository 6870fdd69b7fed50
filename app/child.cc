#include "app/child.h"

#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>

#include "app/messages.h"
#include "app/streams.h"
#include "base/check.h"
#include "base/signals.h"

namespace ronic::app {
namespace {

constexpr int kCannotExecuteStatus = 126;
constexpr int kNotFoundStatus = 127;
constexpr int kSignalStatusBase = 128;

// Job control is left to act on this process, or the shell would not see the job stop.
sigset_t awaited_signals() {
    sigset_t signals;
    sigfillset(&signals);
    for (const int number : {SIGTSTP, SIGTTIN, SIGTTOU, SIGCONT}) {
        sigdelset(&signals, number);
    }
    return signals;
}

// The terminal signals the whole foreground group, so the child has had those already. Only a
// hangup goes to a session's leader alone.
bool needs_forwarding(const siginfo_t& signal, pid_t child) {
    if (signal.si_code == SI_KERNEL) {
        return signal.si_signo == SIGALRM || (signal.si_signo == SIGHUP && getsid(0) == getpid());
    }
    return signal.si_signo != SIGCHLD && signal.si_pid != child;
}

void take_signal(const sigset_t& awaited, pid_t child, const Meanwhile& meanwhile) {
    siginfo_t signal{};
    if (sigwaitinfo(&awaited, &signal) < 0) {
        return;
    }
    if (needs_forwarding(signal, child)) {
        kill(child, signal.si_signo);
    }
    if (meanwhile.on_signal) {
        meanwhile.on_signal(signal.si_signo);
    }
}

// It must not unwind into what belongs to its parent.
[[noreturn]] void be_child(const Become& become) {
    try {
        become();
    } catch (const std::exception& error) {
        report(error.what());
    }
    _exit(EXIT_FAILURE);
}

}  // namespace

void execute(std::vector<std::string> command) {
    std::vector<char*> words;
    words.reserve(command.size() + 1);
    for (std::string& word : command) {
        words.push_back(word.data());
    }
    words.push_back(nullptr);
    execvp(words.front(), words.data());
    const int error = errno;
    report(fmt::format("{}: {}", command.front(),
                       error == ENOENT ? "command not found" : std::strerror(error)));
    _exit(error == ENOENT ? kNotFoundStatus : kCannotExecuteStatus);
}

int supervise(const Become& become, const Meanwhile& meanwhile) {
    const sigset_t awaited = awaited_signals();
    sigset_t inherited_mask;
    checked(sigprocmask(SIG_BLOCK, &awaited, &inherited_mask), "sigprocmask");
    // While it is ignored, a child's status is thrown away.
    const sighandler_t inherited_action = std::signal(SIGCHLD, SIG_DFL);

    // Orphans become ours, so that the daemon still knows them for the command's descendants.
    prctl(PR_SET_CHILD_SUBREAPER, 1);

    const pid_t parent = getpid();
    const pid_t child = checked(fork(), "fork");
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        // The first process of a PID namespace cannot see its parent.
        if (getppid() != parent && getpid() != 1) {
            _exit(EXIT_FAILURE);
        }
        std::signal(SIGCHLD, inherited_action);
        sigprocmask(SIG_SETMASK, &inherited_mask, nullptr);
        be_child(become);
    }
    release_input_and_output();
    if (meanwhile.once_started) {
        meanwhile.once_started();
    }

    while (true) {
        int status = 0;
        const pid_t ended = checked(waitpid(-1, &status, WNOHANG), "waitpid");
        if (ended == child) {
            return status;
        }
        if (ended == 0) {
            take_signal(awaited, child, meanwhile);
        } else if (meanwhile.on_other_child) {
            meanwhile.on_other_child(ended, status);
        }
    }
}

int end_like(int wait_status) {
    if (!WIFSIGNALED(wait_status)) {
        return WEXITSTATUS(wait_status);
    }
    // A shell stops a script on Ctrl-C only if the command died of the signal.
    const int number = WTERMSIG(wait_status);
    prctl(PR_SET_DUMPABLE, 0);  // Our core would replace the command's.
    std::signal(number, SIG_DFL);
    unblock_signal(number);
    std::raise(number);
    return kSignalStatusBase + number;
}

}  // namespace ronic::app
