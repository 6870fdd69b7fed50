// Turns YAML files and --set options into Nodes. Every mistake throws Error.
#pragma once

#include "config/node.h"

namespace ronic::config {

inline constexpr size_t kMaxFileBytes = size_t{1} << 20;
inline constexpr size_t kMaxDepth = 16;
inline constexpr size_t kMaxScalarBytes = 4096;
// Keys and values, with each alias counted as all that it stands for.
inline constexpr size_t kMaxNodes = 20'000;

// The origins are `file` and a line.
Node parse_file_text(std::string text, const std::string& file);
Node parse_file(const std::string& path);

// Every node has the one origin.
Node parse_value(const std::string& text, const std::string& origin);

// Carries out KEY=VALUE: the dotted key's value is replaced, and missing maps above it are made.
void assign(Node& root, const std::string& assignment, const std::string& origin);

}  // namespace ronic::config
