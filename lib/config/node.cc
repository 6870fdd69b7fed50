#include "config/node.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace ronic::config {
namespace {

// A control character in it would cut the message short, or steer the terminal.
std::string shown_key(std::string_view key) {
    const bool plain = std::ranges::none_of(key, [](unsigned char letter) { return letter < ' '; });
    return plain ? std::string(key) : fmt::format("{:?}", key);
}

}  // namespace

Error::Error(std::string_view origin, std::string_view key, std::string_view what)
    : std::runtime_error(fmt::format("{}{}{}{}{}", origin, origin.empty() ? "" : ": ",
                                     shown_key(key), key.empty() ? "" : ": ", what)) {}

const Node* Node::find(std::string_view key) const {
    const auto found = std::ranges::find_if(
        children, [&](const Node& child) { return same_word(child.name, key); });
    return found == children.end() ? nullptr : &*found;
}

Node* Node::find(std::string_view key) {
    return const_cast<Node*>(std::as_const(*this).find(key));
}

void Node::erase(std::string_view key) {
    const size_t dot = key.find('.');
    if (dot == std::string_view::npos) {
        std::erase_if(children, [&](const Node& child) { return same_word(child.name, key); });
    } else if (Node* child = find(key.substr(0, dot))) {
        child->erase(key.substr(dot + 1));
    }
}

std::string join_keys(std::string_view parent, std::string_view child) {
    return fmt::format("{}{}{}", parent, parent.empty() || child.empty() ? "" : ".", child);
}

}  // namespace ronic::config
