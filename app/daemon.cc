// `ronic daemon`: runs the NICs in the foreground until a signal ends it.
#include <fmt/format.h>

#include "app/commands.h"
#include "app/serve.h"
#include "app/socket_path.h"

namespace ronic::app {

int daemon_command(const DaemonOptions& options) {
    const config::Settings settings = config::load(options.sources);
    const std::string socket = chosen_socket(options.socket);
    const auto announce = [&] {
        std::puts(fmt::format("ready: ronic run --socket {} -- COMMAND", socket).c_str());
        std::fflush(stdout);
    };
    serve(settings,
          {.socket = socket, .eal_arguments = options.eal_arguments, .on_ready = announce});
    return EXIT_SUCCESS;
}

}  // namespace ronic::app
