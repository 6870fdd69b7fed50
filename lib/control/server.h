// The daemon's socket: it accepts programs and serves each on a thread of its own.
#pragma once

#include <sys/types.h>

#include <functional>
#include <list>
#include <memory>
#include <string>
#include <vector>

#include "base/descriptor.h"
#include "control/shell_protocol.h"
#include "memory/address_space.h"
#include "nic/nic.h"

namespace ronic::control {

// What the kernel and the program itself told us of a connecting process.
struct Process {
    pid_t pid = 0;      // Zero if it is not visible from our PID namespace.
    Descriptor pool;    // Unchecked.
    Descriptor memory;  // Its /proc/self/mem, if it sent one.
};

// Throws std::system_error if the process's memory cannot be used.
using OpenAddressSpace = std::function<std::unique_ptr<memory::AddressSpace>(Process process)>;

class CmService;

struct Services {
    std::vector<nic::Nic*> nics;
    CmService& cm;
    OpenAddressSpace open_address_space;
    RunShell run_shell;
    Log log;
};

class Endpoint;

class Server {
public:
    // Takes the path, lays out the devices' sysfs folder beside it and then makes the socket
    // appear. A dead daemon's leftovers are replaced; a live daemon's path is refused with a
    // message that says what to do.
    Server(const std::string& socket_path, Services services);
    Server(const Server&) = delete;
    Server& operator=(const Server&) = delete;

    // Ends every session, which needs the NICs still running, and removes the files.
    ~Server();

    // Serves until `stop_fd` is readable or hung up.
    void serve(int stop_fd);

private:
    class Worker;

    void accept_one();

    Services services_;
    std::unique_ptr<Endpoint> endpoint_;
    Descriptor worker_ended_;
    std::list<Worker> workers_;
};

}  // namespace ronic::control
