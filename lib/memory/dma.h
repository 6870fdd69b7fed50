// Moves bytes to and from checked targets.
//
// Mapped memory is copied at once. The rest costs a system call, so those copies are collected
// until flush(): local buffers must stay valid until then, and only then is a read complete.
#pragma once

#include <array>
#include <mutex>
#include <optional>
#include <utility>

#include "base/counters.h"
#include "memory/region.h"

namespace ronic::memory {

struct DmaCounters : CounterGroup {
    Counter direct_bytes{*this, "direct_bytes"};
    Counter copied_bytes{*this, "copied_bytes"};
};

struct AtomicOperation {
    bool compare_and_swap = false;
    uint64_t compare = 0;
    uint64_t swap_or_add = 0;
};

// Keeps apart the atomics of Dmas on several threads. A word's lock follows from its place in its
// page, which is the same however it is reached.
class AtomicLocks {
public:
    std::mutex& of(uint64_t address) { return locks_[address / sizeof(uint64_t) % locks_.size()]; }

private:
    std::array<std::mutex, 64> locks_;
};

class Dma {
public:
    void read(Target from, std::span<std::byte> into);
    // For a caller that does the copy itself: the bytes, if all are in one mapping, or else null.
    const std::byte* read_in_place(Target from, size_t size);
    void write(Target to, std::span<const std::byte> data);

    // Writes the end of a message. Its last aligned word, or else its last byte, lands after
    // everything written before, because programs poll on it.
    void write_last(Target to, std::span<const std::byte> data);

    // Returns the word's old value, or nothing if it could not be reached. Mapped memory takes a
    // locked instruction; elsewhere it is atomic only against this NIC. Nothing may be pending.
    std::optional<uint64_t> atomic(Target word, const AtomicOperation& operation);

    // For a NIC that has several Dmas.
    void share_atomics(AtomicLocks& locks) { atomic_locks_ = &locks; }

    // Finishes the copies, and says whether all since the last flush succeeded.
    bool flush() {
        if (pending_count_ != 0) {
            submit();
        }
        return !std::exchange(failed_, false);
    }

    // For a simulation whose packets have no payload: writes then do nothing.
    void discard_writes() { discards_ = true; }

    const DmaCounters& counters() const { return counters_; }

private:
    enum class Direction : uint8_t { kRead, kWrite };

    void transfer(Direction direction, Target target, std::span<std::byte> local);
    void write_tail(Target to, std::span<const std::byte> tail);
    void defer(Direction direction, AddressSpace& space, const Piece& piece);
    void submit();

    std::array<Piece, kMaxPieces> pending_;
    size_t pending_count_ = 0;
    AddressSpace* pending_space_ = nullptr;
    Direction pending_direction_ = Direction::kRead;
    bool failed_ = false;
    bool discards_ = false;
    DmaCounters counters_;
    AtomicLocks* atomic_locks_ = nullptr;
};

}  // namespace ronic::memory
