// The commands that `ronic cli` sends.
//
// A request is hostif::Command::kShell with a Format byte and then the line; the reply is the
// text to print, or an error with its cause.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "nic/nic.h"

namespace ronic::control {

class CmService;

enum class Format : char { kText = 't', kJson = 'j' };

// An unknown command throws EINVAL.
std::string run_command(std::span<nic::Nic* const> nics, const CmService& cm, std::string_view line,
                        Format format);

// Has the daemon at `socket_path` run the line. Throws std::runtime_error with the daemon's
// refusal, and std::system_error if it cannot be reached.
std::string ask_daemon(const std::string& socket_path, std::string_view line, Format format);

}  // namespace ronic::control
