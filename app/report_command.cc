// `ronic report`: hands over to the Python program that the build puts beside this one.
#include <fmt/core.h>

#include <filesystem>

#include "app/child.h"
#include "app/commands.h"

namespace ronic::app {
namespace {

// Debian's matplotlib belongs to Debian's interpreter, which need not be the first on PATH.
constexpr const char* kPython = "/usr/bin/python3";
constexpr const char* kReportProgram = "ronic-report.pyz";

}  // namespace

int report_command(const ReportOptions& options) {
    const std::string program =
        std::filesystem::read_symlink("/proc/self/exe").replace_filename(kReportProgram);
    if (!std::filesystem::exists(program)) {
        throw std::runtime_error(
            fmt::format("{} is missing; build it, and if you copy ronic elsewhere, copy it too or "
                        "use a symbolic link",
                        program));
    }
    // -I keeps out the current folder, PYTHONPATH and the user's own packages.
    std::vector<std::string> command = {kPython, "-I", program,
                                        options.out.value_or(options.folders.front())};
    command.insert(command.end(), options.folders.begin(), options.folders.end());
    execute(std::move(command));
}

}  // namespace ronic::app
