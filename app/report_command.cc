// `ronic report`: hands over to the Python program that the build puts beside this one.
#include "app/child.h"
#include "app/commands.h"
#include "app/environment.h"

namespace ronic::app {
namespace {

// Debian's matplotlib belongs to Debian's interpreter, which need not be the first on PATH.
constexpr const char* kPython = "/usr/bin/python3";
constexpr const char* kReportProgram = "ronic-report.pyz";

}  // namespace

int report_command(const ReportOptions& options) {
    const std::string program = find_own_file(kReportProgram);
    // -I keeps out the current folder, PYTHONPATH and the user's own packages.
    std::vector<std::string> command = {kPython, "-I", program,
                                        options.out.value_or(options.folders.front())};
    command.insert(command.end(), options.folders.begin(), options.folders.end());
    execute(std::move(command));
}

}  // namespace ronic::app
