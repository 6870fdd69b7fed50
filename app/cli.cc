// `ronic cli`: has a daemon run commands, and prints the answers.
#include <fmt/format.h>

#include "app/commands.h"
#include "app/socket_path.h"
#include "base/check.h"
#include "control/shell.h"

namespace ronic::app {

int cli_command(const CliOptions& options) {
    const std::string socket = chosen_socket(options.socket);
    require_daemon(socket);
    const control::Format format = options.json ? control::Format::kJson : control::Format::kText;
    for (const std::string& line : options.lines) {
        const std::string answer = control::ask_daemon(socket, line, format);
        fmt::print("{}{}", answer, answer.empty() || answer.ends_with('\n') ? "" : "\n");
        checked(std::fflush(stdout), "writing the answer");
    }
    return EXIT_SUCCESS;
}

}  // namespace ronic::app
