#include "memory/dma.h"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <limits>

namespace ronic::memory {
namespace {

// How far one tier reaches from a target on.
struct Run {
    std::byte* mapped = nullptr;  // Null where the kernel must copy.
    uint64_t size = std::numeric_limits<uint64_t>::max();
};

Run run_at(Target target) {
    for (const Region::Extent& extent : target.region->direct) {
        if (target.offset < extent.offset) {
            return {nullptr, extent.offset - target.offset};
        }
        const uint64_t into = target.offset - extent.offset;
        if (into < extent.size) {
            return {extent.memory.get() + into, extent.size - into};
        }
    }
    return {};
}

uint64_t address_of(Target target) {
    return target.region->address + target.offset;
}

// Pieces serve both directions, and one that is being written is only read.
std::span<std::byte> as_local(std::span<const std::byte> data) {
    return {const_cast<std::byte*>(data.data()), data.size()};
}

std::atomic_ref<uint64_t> word_at(std::byte* mapped) {
    return std::atomic_ref(*reinterpret_cast<uint64_t*>(mapped));
}

uint64_t apply_locked(std::byte* mapped, const AtomicOperation& operation) {
    if (!operation.compare_and_swap) {
        return word_at(mapped).fetch_add(operation.swap_or_add);
    }
    uint64_t found = operation.compare;
    word_at(mapped).compare_exchange_strong(found, operation.swap_or_add);
    return found;
}

}  // namespace

void Dma::read(Target from, std::span<std::byte> into) {
    transfer(Direction::kRead, from, into);
}

void Dma::write(Target to, std::span<const std::byte> data) {
    if (data.empty() || discards_) {
        return;
    }
    if (std::byte* mapped = idle() ? to.mapped(data.size()) : nullptr) {
        write_mapped(mapped, data);
    } else {
        transfer(Direction::kWrite, to, as_local(data));
    }
}

void Dma::write_last(Target to, std::span<const std::byte> data) {
    if (data.empty() || discards_) {
        return;
    }
    if (std::byte* mapped = idle() ? to.mapped(data.size()) : nullptr) {
        write_last_mapped(mapped, data);
        return;
    }
    const size_t body = body_size(address_of(to), data.size());
    transfer(Direction::kWrite, to, as_local(data.first(body)));
    write_tail({to.region, to.offset + body}, data.subspan(body));
}

// Extents are whole pages, so an aligned word lies in one tier.
void Dma::write_tail(Target to, std::span<const std::byte> tail) {
    std::byte* mapped = run_at(to).mapped;
    if (mapped == nullptr) {
        defer(Direction::kWrite, *to.region->space,
              {address_of(to), as_local(tail).data(), tail.size(), true});
        return;
    }
    if (pending_count_ != 0) {
        submit();
    }
    if (failed_) {
        return;
    }
    counters_.direct_bytes.add(tail.size());
    store_tail(mapped, tail);
}

std::optional<uint64_t> Dma::atomic(Target word, const AtomicOperation& operation) {
    finish_write();
    // Also for a mapped word, which another region may reach by copying.
    std::unique_lock<std::mutex> lock;
    if (atomic_locks_ != nullptr) {
        lock = std::unique_lock(atomic_locks_->of(address_of(word)));
    }
    std::byte* mapped = run_at(word).mapped;
    if (mapped != nullptr && address_of(word) % kWord == 0) {
        counters_.direct_bytes.add(kWord);
        return apply_locked(mapped, operation);
    }
    uint64_t old_value = 0;
    read(word, std::as_writable_bytes(std::span(&old_value, 1)));
    if (!flush()) {
        return std::nullopt;
    }
    if (operation.compare_and_swap && old_value != operation.compare) {
        return old_value;
    }
    const uint64_t new_value = operation.swap_or_add + (operation.compare_and_swap ? 0 : old_value);
    write(word, std::as_bytes(std::span(&new_value, 1)));
    return flush() ? std::optional(old_value) : std::nullopt;
}

void Dma::transfer(Direction direction, Target target, std::span<std::byte> local) {
    finish_write();
    while (!local.empty()) {
        const Run run = run_at(target);
        const size_t size = std::min<uint64_t>(run.size, local.size());
        if (run.mapped == nullptr) {
            defer(direction, *target.region->space, {address_of(target), local.data(), size});
        } else {
            counters_.direct_bytes.add(size);
            if (direction == Direction::kRead) {
                std::memcpy(local.data(), run.mapped, size);
            } else {
                std::memcpy(run.mapped, local.data(), size);
            }
        }
        target.offset += size;
        local = local.subspan(size);
    }
}

void Dma::defer(Direction direction, AddressSpace& space, const Piece& piece) {
    const bool joins = pending_space_ == &space && pending_direction_ == direction;
    if (pending_count_ == kMaxPieces || (pending_count_ != 0 && !joins)) {
        submit();
    }
    pending_space_ = &space;
    pending_direction_ = direction;
    pending_[pending_count_++] = piece;
    counters_.copied_bytes.add(piece.size);
}

void Dma::submit() {
    const std::span<const Piece> pieces(pending_.data(), std::exchange(pending_count_, 0));
    if (failed_) {
        return;
    }
    const bool reading = pending_direction_ == Direction::kRead;
    failed_ = !(reading ? pending_space_->read(pieces) : pending_space_->write(pieces));
}

}  // namespace ronic::memory
