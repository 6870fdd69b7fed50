// byte-checker: both ends of a connection run seeded operations at each other, and compare all of
// their memory with a model. It uses only libibverbs, so it runs on any RoCE device.
#include <sys/socket.h>

#include <array>
#include <thread>

#include "byte_checker/checker.h"
#include "byte_checker/options.h"
#include "byte_checker/side_channel.h"

namespace programs {
namespace {

void run_both_ends(const Options& options) {
    std::array<int, 2> sockets{};
    expect_call(socketpair(AF_UNIX, SOCK_STREAM, 0, sockets.data()) == 0, "socketpair");
    std::thread server([&] {
        run_checker(options, options.peer_device, kServer, {sockets[kServer], "socketpair"});
    });
    run_checker(options, options.device, kClient, {sockets[kClient], "socketpair"});
    server.join();
}

void run(const Options& options) {
    if (options.peer_device != nullptr) {
        run_both_ends(options);
    } else if (options.server != nullptr) {
        run_checker(options, options.device, kClient,
                    connect_to_server(options.server, options.tcp_port));
    } else {
        run_checker(options, options.device, kServer, accept_client(options.tcp_port));
    }
}

}  // namespace
}  // namespace programs

int main(int argc, char** argv) {
    programs::run(programs::parse_options(argc, argv));
    return 0;
}
