// `ronic cli`: the shell of a daemon that is running.
#include "app/commands.h"
#include "app/prompt.h"
#include "app/socket_path.h"

namespace ronic::app {

int cli_command(const CliOptions& options) {
    const std::string socket = chosen_socket(options.socket);
    require_daemon(socket);
    Console console(socket, options.json ? control::Format::kJson : control::Format::kText);
    if (options.lines.empty()) {
        run_standard_input(console);
    }
    for (const std::string& line : options.lines) {
        if (console.run(line) != Console::Outcome::kDone) {
            break;
        }
    }
    return EXIT_SUCCESS;
}

}  // namespace ronic::app
