// Builds Nodes from yaml-cpp's events. Its own tree would hide duplicate keys and have no limits.
#pragma once

#include <yaml-cpp/emitterstyle.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/mark.h>

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include "config/document.h"

namespace ronic::config {

class TreeBuilder final : public YAML::EventHandler {
public:
    using Locate = std::function<std::string(const YAML::Mark& mark)>;

    explicit TreeBuilder(Locate locate) : locate_(std::move(locate)) {}

    Node take_root() { return std::exchange(root_, {}); }

    // Throws Error, naming the key that is being read.
    [[noreturn]] void fail(const std::string& origin, std::string_view what) const;

    void OnDocumentStart(const YAML::Mark& /*mark*/) override {}
    void OnDocumentEnd() override {}
    void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override;
    void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override;
    void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                  const std::string& value) override;
    void OnSequenceStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                         YAML::EmitterStyle::value style) override;
    void OnSequenceEnd() override { close(); }
    void OnMapStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                    YAML::EmitterStyle::value style) override;
    void OnMapEnd() override { close(); }

private:
    // A list or a map whose end is still to come.
    struct Open {
        Node node;
        YAML::anchor_t anchor = YAML::NullAnchor;
        std::optional<Node> key;     // Waiting for its value.
        std::set<std::string> keys;  // In upper case.
    };

    void open(Node::Kind kind, const YAML::Mark& mark, YAML::anchor_t anchor);
    void close();
    void finish(Node node, YAML::anchor_t anchor);
    void add_to_map(Open& map, Node node);
    void merge_into(Open& map) const;
    void count(const Node& node, const std::string& origin);

    Locate locate_;
    std::vector<Open> open_;
    std::map<YAML::anchor_t, Node> anchors_;
    Tally tally_;
    Node root_;
};

}  // namespace ronic::config
