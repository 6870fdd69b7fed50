// Commands on DPDK's telemetry socket, which EAL opens when it is given --telemetry.
#pragma once

#include <functional>

#include "base/counters.h"

namespace ronic::runtime {

// One at a time in a process. Its commands answer for as long as it lives.
class Telemetry {
public:
    // It gets what follows the comma, and runs on a thread of DPDK's. If it throws, the answer is
    // null. DPDK sends the first 256 values. In their names, all but letters and digits become `_`.
    using Handler = std::function<CounterValues(const std::string& parameters)>;

    Telemetry() = default;
    Telemetry(const Telemetry&) = delete;
    Telemetry& operator=(const Telemetry&) = delete;
    ~Telemetry();

    void add(const char* command, const char* help, Handler handler);
};

}  // namespace ronic::runtime
