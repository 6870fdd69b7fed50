// Gives a forked child its own copy of the swapped pages, which it would otherwise share.
#pragma once

#include "drivers/verbs/memory/registry.h"

namespace ronic::verbs {

// Until adopt() the child may share any part of the heap with a parent that has carried on, so
// neither this object nor its list lives there. Every take() ends in discard() or adopt().
class ForkSnapshot {
public:
    // Just before the fork.
    void take(Registry& registry) noexcept;

    // In the parent.
    void discard() noexcept;

    // In the child, before all else. False if it could not be parted from its parent's pages.
    bool adopt() noexcept;

private:
    void list(const DirectTier& tier);
    void forget();

    std::span<Placement> placements_;
    bool failed_ = false;
};

}  // namespace ronic::verbs
