#include "config/document.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <cstring>
#include <ranges>
#include <sstream>

#include "base/descriptor.h"
#include "config/tree_builder.h"

namespace ronic::config {
namespace {

Node parse(const std::string& text, const TreeBuilder::Locate& locate) {
    std::istringstream stream(text);
    TreeBuilder builder(locate);
    try {
        YAML::Parser parser(stream);
        parser.HandleNextDocument(builder);
        Node root = builder.take_root();
        // A closing --- starts a document that is empty, and harmless.
        if (parser.HandleNextDocument(builder)) {
            const Node next = builder.take_root();
            if (next.kind != Node::Kind::kEmpty || parser) {
                builder.fail(next.origin,
                             "this is outside the first YAML document; check the "
                             "indentation, and remove any --- above it");
            }
        }
        return root;
    } catch (const YAML::Exception& error) {
        builder.fail(locate(error.mark), "not valid YAML: " + error.msg);
    }
}

// YAML forbids tabs in indentation, but yaml-cpp would blame another line or misread the nesting.
// It also trips over those on a blank or comment line, which are legal, and become spaces here.
void check_white_space(std::string& text, const std::string& file) {
    size_t number = 0;
    for (const auto line : std::views::split(text, '\n')) {
        ++number;
        const auto start = std::ranges::find_if_not(
            line, [](char letter) { return letter == ' ' || letter == '\t' || letter == '\r'; });
        if (start == line.end() || *start == '#') {
            std::replace(line.begin(), start, '\t', ' ');
        } else if (std::find(line.begin(), start, '\t') != start) {
            throw Error(fmt::format("{}:{}", file, number), "",
                        "indented with a tab; YAML allows only spaces there");
        }
        const std::string_view content(start, std::find(start, line.end(), '#'));
        if (content.find("\u00a0") != std::string_view::npos) {
            throw Error(fmt::format("{}:{}", file, number), "",
                        "has a no-break space, as text from a web page may; use a plain one");
        }
    }
}

// It may be a pipe, so its size is known only by reading.
std::string read_file(const std::string& path) {
    const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    std::string text(kMaxFileBytes + 1, '\0');
    size_t size = 0;
    for (ssize_t got = 1; got != 0 && size < text.size(); size += got) {
        got = file.valid() ? read(file.get(), &text[size], text.size() - size) : -1;
        if (got < 0) {
            throw Error(path, "", fmt::format("cannot be read: {}", std::strerror(errno)));
        }
    }
    text.resize(size);
    return text;
}

std::string trimmed(const std::string& text) {
    const size_t start = text.find_first_not_of(' ');
    return start == std::string::npos ? ""
                                      : text.substr(start, text.find_last_not_of(' ') + 1 - start);
}

Node& child_of(Node& map, const std::string& name, const std::string& origin) {
    map.kind = Node::Kind::kMap;
    Node* child = map.find(name);
    return child != nullptr ? *child
                            : map.children.emplace_back(Node{.name = name, .origin = origin});
}

}  // namespace

Node parse_file_text(std::string text, const std::string& file) {
    if (text.size() > kMaxFileBytes) {
        throw Error(file, "", fmt::format("a file may have at most {} bytes", kMaxFileBytes));
    }
    // YAML lets a bare CR end a line. To yaml-cpp the first comment would swallow the file.
    if (text.find('\n') == std::string::npos) {
        std::ranges::replace(text, '\r', '\n');
    }
    check_white_space(text, file);
    return parse(text, [&](const YAML::Mark& mark) {
        return fmt::format("{}:{}", file, std::max(mark.line, 0) + 1);
    });
}

Node parse_file(const std::string& path) {
    return parse_file_text(read_file(path), path);
}

Node parse_value(const std::string& text, const std::string& origin) {
    return parse(text, [&](const YAML::Mark&) { return origin; });
}

void assign(Node& root, const std::string& assignment, const std::string& origin) {
    const size_t equals = assignment.find('=');
    if (equals == std::string::npos) {
        throw Error(origin, "", "expected KEY=VALUE, such as memory.direct=false");
    }
    std::istringstream names(trimmed(assignment.substr(0, equals)) + ".");
    Node* node = &root;
    std::string key;
    size_t depth = 0;
    for (std::string name; std::getline(names, name, '.'); key = join_keys(key, name)) {
        if (name.empty() || ++depth > kMaxDepth) {
            throw Error(origin, "", fmt::format("a key is 1 to {} names with dots", kMaxDepth));
        }
        if (node->kind != Node::Kind::kMap && node->kind != Node::Kind::kEmpty) {
            throw Error(origin, key, "has no keys under it");
        }
        node = &child_of(*node, name, origin);
    }
    Node value = parse_value(assignment.substr(equals + 1), origin);
    value.name = node->name;
    value.origin = origin;
    *node = std::move(value);
}

}  // namespace ronic::config
