// `ronic run`: runs a command on the devices of a daemon that it joins, or starts for it.
#include <fmt/format.h>
#include <unistd.h>

#include "app/bug_watch.h"
#include "app/child.h"
#include "app/commands.h"
#include "app/environment.h"
#include "app/host_choice.h"
#include "app/private_daemon.h"
#include "app/socket_path.h"
#include "app/virtual_run.h"
#include "daemon/doctor/checks.h"

namespace ronic::app {
namespace {

// It is no error, since the command may bring a libibverbs of its own.
void warn_if_provider_is_missing() {
    const doctor::Finding provider = doctor::provider_check(doctor::Host("/"));
    if (provider.blocks()) {
        fmt::print(stderr, "ronic: {}, so {}; {}\n", provider.found, provider.affects,
                   provider.change);
    }
}

std::string socket_for(const RunOptions& options, const std::string& daemon) {
    return options.host ? socket_of_host(daemon, *options.host) : daemon;
}

// The command's wait status, or nothing if the daemon did not start.
std::optional<int> run_privately(const RunOptions& options, const std::string& library) {
    daemon::Settings settings = daemon::load(options.sources);
    settings.control.access.ancestor = getpid();
    // An inherited socket is some other daemon's, and has other settings.
    const auto socket = options.socket ? named_socket(options.socket) : std::nullopt;
    if (socket && !knock(*socket)) {
        throw std::runtime_error(fmt::format(
            "--hosts, --seed, --clock, --config, --set and --iface cannot change the daemon that "
            "is already listening at {}; drop them to join it, or drop --socket to get a private "
            "daemon",
            *socket));
    }
    const auto export_from = [&](const std::string& path) {
        export_devices(socket_for(options, path), library);
    };
    if (settings.clock.is_virtual) {
        return run_on_virtual_clock(options, settings, socket, export_from);
    }
    PrivateDaemon daemon(settings, socket);
    if (!daemon.wait_until_ready()) {
        return std::nullopt;
    }
    export_from(daemon.socket());
    const BugWatch bugs(daemon.socket());
    return bugs.judge(supervise([&] { execute(options.command); },
                                {std::bind_front(&PrivateDaemon::on_child_ended, &daemon)}));
}

}  // namespace

int run_command(const RunOptions& options) {
    const std::string library = find_verbs_library();
    warn_if_provider_is_missing();
    const std::optional<std::string> socket = named_socket(options.socket);
    if (socket && !options.sources.any()) {
        require_daemon(*socket);
        // The daemon's sysfs folder is beside the socket itself, not beside a link to it.
        const bool is_link = std::filesystem::is_symlink(*socket);
        const std::string path = is_link ? std::filesystem::canonical(*socket).string() : *socket;
        export_devices(socket_for(options, path), library);
        if (const BugWatch bugs(*socket); bugs.is_active()) {
            const auto command = [&] { execute(options.command); };
            return end_like(bugs.judge(supervise(command)));
        }
        execute(options.command);
    }
    const std::optional<int> status = run_privately(options, library);
    return status ? end_like(*status) : EXIT_FAILURE;
}

}  // namespace ronic::app
