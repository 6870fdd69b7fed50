// What does not keep to the command's clock: its input, and the programs that it did not start.
// Those answer in real time, so the clock runs no faster than that while it may hear from them.
#pragma once

#include "base/log.h"
#include "drivers/clock/connections.h"
#include "drivers/clock/inputs.h"

namespace ronic::virtual_clock {

class Outside {
public:
    Outside(const Roster& roster, Log log)
        : inputs(roster), roster_(roster), log_(std::move(log)) {}

    bool may_wake(const Thread& thread) const;
    // Whether it sleeps in the kernel, in its latest call, for a file whose other end is outside.
    bool keeps_in_kernel(const Thread& thread) const;

    // A timeout may begin in any turn, so real time that has passed before does not count for it.
    void note_turn() { has_had_turn_ = true; }
    void note_input() { watched_for_ = {}; }

    // How long to wait, in real time, before the clock may move from `now` to `time`.
    std::optional<Nanos> hold_before(Instant now, Instant time);
    // For such a wait, which may have ended early. Returns the time that the clock is to move to
    // meanwhile, if any: a short wait takes none, so that a run with a quick server still repeats.
    std::optional<Instant> note_held(Nanos duration);

    Inputs inputs;
    Connections connections;

private:
    struct Reason {
        std::string text;
        bool only_watches = false;
    };

    std::optional<Reason> find_reason();

    const Roster& roster_;
    Log log_;
    bool has_had_turn_ = true;
    Nanos lag_{};  // Of the clock, behind real time.
    std::optional<Reason> reason_;
    Instant held_before_{};
    bool has_told_ = false;

    // In real time.
    Nanos held_in_all_{};
    Nanos held_in_a_row_{};  // Since the clock last reached a time that it was held before.
    Nanos watched_for_{};    // Since input last came.
};

}  // namespace ronic::virtual_clock
