// The daemon's clock thread traps the timestamp counter too, as the programs do.
//
// The trap is a bit of a control register, which the kernel rewrites whenever it switches between
// a thread that has it and one that has not. In a virtual machine that can take 5 us each way, far
// more than the rest of a hand-over.
#pragma once

#include "base/units.h"

namespace ronic::virtual_clock {

// For the calling thread. Code that reads the counter anyway, as a plugin may, only lifts the trap.
class CounterTrap {
public:
    CounterTrap();
    CounterTrap(const CounterTrap&) = delete;
    CounterTrap& operator=(const CounterTrap&) = delete;
    ~CounterTrap();

    // Before each hand-over.
    void set() const;

private:
    bool wanted_;
};

// The steady clock, read without the counter.
Instant real_now();

}  // namespace ronic::virtual_clock
