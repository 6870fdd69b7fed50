#include "drivers/verbs/memory/fork_snapshot.h"

#include "base/check.h"

namespace ronic::verbs {

void ForkSnapshot::take(Registry& registry) noexcept {
    try {
        list(registry.tier());
    } catch (const std::exception&) {
        failed_ = true;
    }
    for (const Placement& placement : placements_) {
        // ibv_fork_init withholds registered pages from a child, for a reason that we do not have.
        raw::advise(placement.parked, MADV_DOFORK);
        failed_ = failed_ || !placement.fill_parked(registry.pool().file());
    }
}

void ForkSnapshot::discard() noexcept {
    for (const Placement& placement : placements_) {
        raw::advise(placement.parked, MADV_DONTNEED);
    }
    forget();
}

bool ForkSnapshot::adopt() noexcept {
    const bool adopted = !failed_ && std::ranges::all_of(placements_, &Placement::unpark);
    forget();
    return adopted;
}

void ForkSnapshot::list(const DirectTier& tier) {
    const std::vector<DirectTier::Found> found = tier.find(Range::everything());
    if (found.empty()) {
        return;
    }
    const Range storage =
        raw::map({0, found.size() * sizeof(Placement)}, raw::kReadWrite, raw::kAnonymous);
    require(!storage.empty(), ENOMEM, "listing the swapped pages");
    placements_ = {reinterpret_cast<Placement*>(storage.start()), found.size()};
    std::ranges::transform(found, placements_.begin(), &DirectTier::Found::placement);
}

void ForkSnapshot::forget() {
    if (!placements_.empty()) {
        raw::unmap(Range::of(placements_.data(), placements_.size_bytes()));
    }
    *this = {};
}

}  // namespace ronic::verbs
