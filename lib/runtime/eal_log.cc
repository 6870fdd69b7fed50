#include "runtime/eal_log.h"

#include <rte_log.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <sstream>

#include "base/check.h"
#include "base/descriptor.h"

namespace ronic::runtime {

EalLog::EalLog() {
    Descriptor file(checked(memfd_create("eal-log", MFD_CLOEXEC), "memfd_create"));
    held_ = fdopen(file.get(), "w");
    require(held_ != nullptr, ENOMEM, "opening EAL's log");
    file.release();
    rte_openlog_stream(held_);
}

EalLog::~EalLog() {
    stop_holding();
    std::fclose(held_);
}

std::string EalLog::take() {
    std::string text(std::ftell(held_) - taken_, '\0');
    taken_ += checked(pread(fileno(held_), text.data(), text.size(), taken_), "reading EAL's log");
    std::istringstream lines(text);
    std::string indented;
    for (std::string line; std::getline(lines, line);) {
        indented += "\n    " + line;
    }
    return indented;
}

void EalLog::stop_holding() {
    rte_openlog_stream(stderr);
}

}  // namespace ronic::runtime
