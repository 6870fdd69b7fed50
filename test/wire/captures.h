// Frames that other implementations sent, and what tshark makes of them.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "test/wire/frames.h"

namespace ronic::wire::test {

// `name` has no extension.
std::filesystem::path soft_roce_capture(const std::string& name);

// These are not in the repository: nothing is returned where $RONIC_TEST_DATA does not have them.
std::optional<std::filesystem::path> third_party_capture(const std::string& name);

// Throws if the file cannot be read to its end.
std::vector<Buffer> read_frames(const std::filesystem::path& capture);

// For each frame, tshark's text for those of `fields` that the frame has.
using Dissection = std::map<std::string, std::string>;
std::vector<Dissection> dissect(const std::filesystem::path& capture,
                                const std::vector<std::string>& fields);

}  // namespace ronic::wire::test
