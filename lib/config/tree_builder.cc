#include "config/tree_builder.h"

#include <fmt/format.h>

#include <span>

namespace ronic::config {
namespace {

constexpr std::string_view kMergeKey = "<<";

}  // namespace

void TreeBuilder::fail(const std::string& origin, std::string_view what) const {
    std::string key;
    for (const Open& level : open_) {
        if (level.key) {
            key = join_keys(key, level.key->text);
        }
    }
    throw Error(origin, key, what);
}

void TreeBuilder::OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) {
    Node node{.origin = locate_(mark)};
    count(node, node.origin);
    finish(std::move(node), anchor);
}

void TreeBuilder::OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) {
        fail(locate_(mark), "an alias cannot stand inside what it refers to");
    }
    count(found->second, locate_(mark));
    finish(found->second, YAML::NullAnchor);
}

void TreeBuilder::OnScalar(const YAML::Mark& mark, const std::string& /*tag*/,
                           YAML::anchor_t anchor, const std::string& value) {
    Node node{.kind = Node::Kind::kScalar, .origin = locate_(mark), .text = value};
    if (value.size() > kMaxScalarBytes) {
        fail(node.origin, fmt::format("a key or value may have at most {} bytes", kMaxScalarBytes));
    }
    count(node, node.origin);
    finish(std::move(node), anchor);
}

void TreeBuilder::OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/,
                                  YAML::anchor_t anchor, YAML::EmitterStyle::value /*style*/) {
    open(Node::Kind::kList, mark, anchor);
}

void TreeBuilder::OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/,
                             YAML::anchor_t anchor, YAML::EmitterStyle::value /*style*/) {
    open(Node::Kind::kMap, mark, anchor);
}

void TreeBuilder::open(Node::Kind kind, const YAML::Mark& mark, YAML::anchor_t anchor) {
    Node node{.kind = kind, .origin = locate_(mark)};
    count(node, node.origin);
    open_.push_back({std::move(node), anchor});
}

void TreeBuilder::close() {
    Open closed = std::move(open_.back());
    open_.pop_back();
    if (closed.node.kind == Node::Kind::kMap) {
        merge_into(closed);
    }
    finish(std::move(closed.node), closed.anchor);
}

void TreeBuilder::finish(Node node, YAML::anchor_t anchor) {
    if (anchor != YAML::NullAnchor) {
        anchors_[anchor] = node;
    }
    if (open_.empty()) {
        root_ = std::move(node);
    } else if (open_.back().node.kind == Node::Kind::kList) {
        open_.back().node.children.push_back(std::move(node));
    } else {
        add_to_map(open_.back(), std::move(node));
    }
}

void TreeBuilder::add_to_map(Open& map, Node node) {
    if (map.key) {
        // The key's line, because an empty value is marked where the next token stands.
        node.name = std::move(map.key->text);
        node.origin = std::move(map.key->origin);
        map.key.reset();
        map.node.children.push_back(std::move(node));
        return;
    }
    if (node.kind != Node::Kind::kScalar) {
        fail(node.origin, "expected a key before the colon");
    }
    map.key = std::move(node);
    if (!map.keys.insert(upper_case(map.key->text)).second) {
        const Node* first = map.node.find(map.key->text);
        fail(map.key->origin, fmt::format("duplicate key; the first is at {}", first->origin));
    }
}

// YAML's merge key: `<<: *other` supplies the keys that the map does not have itself.
void TreeBuilder::merge_into(Open& map) const {
    std::vector<Node>& children = map.node.children;
    Node* key = map.node.find(kMergeKey);
    if (key == nullptr) {
        return;
    }
    const Node merged = std::move(*key);
    children.erase(children.begin() + (key - children.data()));
    const bool several = merged.kind == Node::Kind::kList;
    for (const Node& source : several ? std::span(merged.children) : std::span(&merged, 1)) {
        if (source.kind != Node::Kind::kMap) {
            fail(merged.origin, "<< takes a map, or a list of maps");
        }
        for (const Node& child : source.children) {
            if (map.keys.insert(upper_case(child.name)).second) {
                children.push_back(child);
            }
        }
    }
}

void TreeBuilder::count(const Node& node, const std::string& origin) {
    if (const std::optional<std::string> excess = tally_.add(node, open_.size())) {
        fail(origin, *excess);
    }
}

}  // namespace ronic::config
