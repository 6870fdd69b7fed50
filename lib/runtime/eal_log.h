// Holds back what DPDK logs while the daemon starts, so that it is shown only with a failure.
#pragma once

#include <cstdio>
#include <string>

namespace ronic::runtime {

class EalLog {
public:
    EalLog();
    EalLog(const EalLog&) = delete;
    EalLog& operator=(const EalLog&) = delete;
    ~EalLog();

    // The lines held so far, each on a new, indented line. They are then forgotten.
    std::string take();

    // From now on DPDK writes to standard error.
    static void stop_holding();

private:
    FILE* held_;
    off_t taken_ = 0;
};

}  // namespace ronic::runtime
