#include "app/virtual_run.h"

#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <future>

#include "app/bug_watch.h"
#include "app/child.h"
#include "app/daemon_log.h"
#include "app/environment.h"
#include "app/messages.h"
#include "app/serve.h"
#include "app/streams.h"
#include "base/signals.h"
#include "drivers/clock/launch.h"
#include "drivers/clock/timekeeper.h"
#include "host/socket.h"
#include "runtime/private_folder.h"

namespace ronic::app {
namespace {

using virtual_clock::Timekeeper;

// In real time, for processes that the command has left, and that go on computing.
constexpr std::chrono::seconds kPatienceForOrphans{5};

// Has a process remove the folder if this one is killed, for as long as the result is open.
Descriptor start_janitor(const std::filesystem::path& folder) {
    auto [ours, janitors] = make_socket_pair(SOCK_STREAM);
    if (checked(fork(), "fork") == 0) {
        setpgid(0, 0);
        release_input_and_output();
        close_other_descriptors(janitors.get());
        close(STDERR_FILENO);
        char nothing = 0;
        TEMP_FAILURE_RETRY(read(janitors.get(), &nothing, sizeof nothing));
        std::error_code ignored;
        std::filesystem::remove_all(folder, ignored);
        _exit(EXIT_SUCCESS);
    }
    return std::move(ours);
}

std::optional<lab::Recording::Options> results_for(const RunOptions& options) {
    if (!options.out) {
        return std::nullopt;
    }
    const std::string name = std::filesystem::path(options.command.front()).filename();
    return {{*options.out, options.overwrite, name, RONIC_VERSION}};
}

// The NICs, the thread that serves the socket, and the thread that keeps the time.
class VirtualDaemon {
public:
    // It tells the command over `channel` when it is ready, and is sent the command's calls.
    VirtualDaemon(const daemon::Settings& settings, const RunOptions& options,
                  const std::string& socket, host::Socket channel)
        : settings_(settings),
          channel_(std::move(channel)),
          nics_(settings, results_for(options), log_) {
        const Hosted hosted{nics_.all(), nics_.traffic(),
                            std::bind_front(&virtual_clock::VirtualNics::at_network, &nics_),
                            &nics_.activity()};
        service_ = {.socket = socket, .on_ready = [this] { start_clock(); }};
        server_ = std::async(std::launch::async, [this, hosted] { serve_socket(hosted); });
    }

    ~VirtualDaemon() {
        signal_event(requests_.stop.get());
        signal_event(stop_server_.get());
    }

    void note_signal(int number) {
        if (number == SIGHUP || number == SIGINT || number == SIGTERM) {
            requests_.interrupted_at = std::chrono::steady_clock::now();
        }
    }

    // The run's wait status, given the command's. Throws what went wrong in either thread.
    int finish(int wait_status) {
        server_.wait_for(kPatienceForOrphans);
        signal_event(requests_.stop.get());
        server_.get();
        const Outcome outcome = clock_.get();
        if (outcome.given_up) {
            return W_EXITCODE(kGivenUpStatus, 0);
        }
        return wait_status != 0 ? wait_status : outcome.status_for_bugs;
    }

private:
    struct Outcome {
        bool given_up = false;
        int status_for_bugs = 0;
    };

    void serve_socket(const Hosted& hosted) {
        try {
            serve_nics(settings_, service_, hosted, log_, stop_server_.get());
        } catch (...) {
            nics_.activity().end();
            shutdown(channel_.fd(), SHUT_RDWR);
            throw;
        }
    }

    void start_clock() {
        clock_ = std::async(std::launch::async, [this] {
            // However it ends, the server follows.
            const auto stop_server = [this](void*) { signal_event(stop_server_.get()); };
            const std::unique_ptr<void, decltype(stop_server)> at_end(this, stop_server);
            return keep_time();
        });
    }

    Outcome keep_time() {
        const BugWatch bugs(service_.socket);
        channel_.send(0, "");
        std::optional<host::Message> calls = channel_.receive();
        Timekeeper::Ending ending = Timekeeper::Ending::kCommandEnded;
        if (calls && calls->descriptors.size() == 1) {
            ending = Timekeeper(settings_, nics_, std::move(calls->descriptors[0]), requests_, log_)
                         .run();
        }
        nics_.finish();
        return {ending == Timekeeper::Ending::kGivenUp, bugs.judge(0)};
    }

    const daemon::Settings& settings_;
    host::Socket channel_;
    DaemonLog daemon_log_;
    Log log_ = std::bind_front(&DaemonLog::write, &daemon_log_);
    virtual_clock::VirtualNics nics_;
    Service service_;
    virtual_clock::Requests requests_;
    Descriptor stop_server_ = make_event_descriptor();
    std::future<Outcome> clock_;
    std::future<void> server_;
};

// The clock ends those that only wait.
void let_orphans_finish() {
    sigset_t child_ended;
    sigemptyset(&child_ended);
    sigaddset(&child_ended, SIGCHLD);
    const timespec patience{.tv_sec = kPatienceForOrphans.count()};
    for (pid_t reaped = 0; (reaped = waitpid(-1, nullptr, WNOHANG)) >= 0;) {
        if (reaped == 0 && sigtimedwait(&child_ended, nullptr, &patience) < 0) {
            return;
        }
    }
}

// The first process of a PID namespace reaps orphans, and takes the others with it when it ends.
[[noreturn]] void start_in_namespace(const daemon::Settings& settings, const Become& command) {
    const auto first_process = [&] {
        virtual_clock::furnish_namespace(settings.clock, settings.seed);
        const int status = supervise(command);
        let_orphans_finish();
        _exit(end_like(status));
    };
    _exit(end_like(supervise(first_process)));
}

void become_command(const RunOptions& options, const daemon::Settings& settings,
                    const host::Socket& daemon) {
    const auto command = [&] {
        virtual_clock::submit_to_clock(daemon.fd());
        execute(options.command);
    };
    if (settings.clock.cpu_scale != 0) {
        report("clock.cpu_scale charges measured CPU time, so this run will not repeat exactly");
    }
    if (virtual_clock::unshare_for_command(settings.clock)) {
        start_in_namespace(settings, command);
    }
    report(
        "this system allows no PID namespace, so a program that makes a seed from its pid, as "
        "perftest does, will not repeat exactly");
    if (settings.clock.isolate) {
        report("nor can clock.isolate take effect, so the run shares this machine's network");
    }
    command();
}

}  // namespace

int run_on_virtual_clock(const RunOptions& options, const daemon::Settings& settings,
                         const std::optional<std::string>& socket,
                         const std::function<void(const std::string&)>& export_devices) {
    const std::string library = find_own_file("../drivers/clock/libronic-clock.so");
    const runtime::PrivateFolder folder(/*passable=*/true);
    const Descriptor janitor = start_janitor(folder.path());
    const std::string path = socket.value_or(folder.path() / "daemon.sock");

    auto ends = make_socket_pair(SOCK_SEQPACKET);
    const auto in_child = [&] {
        ends[0] = {};
        const host::Socket daemon(std::move(ends[1]));
        if (daemon.receive()) {
            export_clock(library);
            export_devices(path);
            become_command(options, settings, daemon);
        }
    };
    std::optional<VirtualDaemon> daemon;
    const auto start_daemon = [&] {
        ends[1] = {};
        prepare_to_serve();
        // The daemon survives a program's file that shrinks only if its threads can take this.
        unblock_signal(SIGBUS);
        daemon.emplace(settings, options, path, host::Socket(std::move(ends[0])));
    };
    const auto on_signal = [&](int number) { daemon->note_signal(number); };
    const int status = supervise(in_child, {.once_started = start_daemon, .on_signal = on_signal});
    return daemon->finish(status);
}

}  // namespace ronic::app
