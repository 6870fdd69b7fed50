// Keeps the program from writing to pages while they are copied and replaced.
#pragma once

#include <csignal>
#include <optional>

#include "base/descriptor.h"
#include "drivers/verbs/memory/range.h"

namespace ronic::verbs {

class Freezer {
public:
    // Whether pages can be frozen now: either there is no other thread, or userfaultfd works.
    bool prepare();

    // In a forked child, where the descriptor would act on the parent's memory.
    void leave_to_parent() { faults_.reset(); }

private:
    friend class Freeze;

    std::optional<Descriptor> faults_;  // Opened when first needed; invalid if it cannot be.
    bool alone_ = false;
};

// While it lives, signals wait, and so does any other thread that writes to the pages. Its own
// thread would wait for ever, so it must keep off the heap, which may lie in those pages.
class Freeze {
public:
    // The freezer has just been prepared.
    Freeze(const Freezer& freezer, Range pages);
    Freeze(const Freeze&) = delete;
    Freeze& operator=(const Freeze&) = delete;
    ~Freeze();

    // Stops the writers. Called again, it confirms that nobody has replaced the mapping meanwhile.
    bool hold() const;

    // Makes readers wait too once the pages are moved away, where they would have read zeros.
    bool cover_absence() const;

private:
    bool watch(uint64_t mode) const;
    bool set_protected(bool on) const;

    int faults_;  // Negative if there is nobody to hold back.
    Range pages_;
    bool watching_ = false;
    sigset_t signals_{};
};

// Whether the calling thread's stack or thread-local data lies in `range`.
bool caller_depends_on(Range range);

}  // namespace ronic::verbs
