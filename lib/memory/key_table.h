// Memory keys, and the check that stands before every access.
#pragma once

#include <forward_list>

#include "base/slot_table.h"
#include "memory/mapped_range.h"
#include "memory/region.h"

namespace ronic::memory {

// A protection domain: a number that no other on the NIC has.
enum class Domain : uint32_t {};

// A key is an index, which no other key has, and a tag in its low byte.
constexpr uint32_t make_key(uint32_t index, uint8_t tag) {
    return (index << 8) | tag;
}
constexpr uint32_t key_index(uint32_t key) {
    return key >> 8;
}

enum class KeyKind : uint8_t { kRegion, kWindowType1, kWindowType2 };

// What a key grants.
struct KeyEntry {
    uint32_t key = 0;
    Domain domain{};
    uint32_t access = 0;  // ibv_access_flags
    uint64_t iova = 0;
    uint64_t length = 0;
    Target start;  // Without a region, the entry grants nothing.
    KeyKind kind = KeyKind::kRegion;
    uint32_t windows = 0;     // Of a region: how many are bound to it.
    uint32_t region_key = 0;  // Of a bound window.
    uint32_t qp_number = 0;   // Of a bound window of type 2: the only QP that may use it.
};

struct Access {
    uint32_t key = 0;
    uint64_t iova = 0;
    uint64_t length = 0;
    uint32_t rights = 0;     // ibv_access_flags; a local read needs none.
    uint32_t qp_number = 0;  // The QP on which a peer asks; zero for a local access.
};

struct Binding {
    uint32_t window_key = 0;
    uint8_t new_tag = 0;
    Access range;  // In the region; its rights are those that the window is to give.
};

enum class Denial : uint8_t { kNone, kUnknownKey, kOtherDomain, kNoRight, kOutOfRange, kWrongUser };

const char* describe(Denial denial);

class KeyTable {
public:
    // These go by a key's index, whatever its tag.
    void insert(const KeyEntry& entry);
    void erase(uint32_t key);
    const KeyEntry* by_index_of(uint32_t key) const { return find(key); }
    bool has_windows(uint32_t key) const;

    // These return why they refuse, or null.
    const char* bind(Domain domain, const Binding& binding);
    const char* invalidate(Domain domain, uint32_t key);

    // Sets `target` unless it denies the access.
    Denial check(Domain domain, const Access& access, Target& target) const {
        const KeyEntry* entry = find(access.key);
        if (entry == nullptr || entry->key != access.key || entry->start.region == nullptr) {
            return Denial::kUnknownKey;
        }
        if (entry->domain != domain) {
            return Denial::kOtherDomain;
        }
        if (entry->kind != KeyKind::kRegion && !may_use_window(*entry, access)) {
            return Denial::kWrongUser;
        }
        if ((entry->access & access.rights) != access.rights) {
            return Denial::kNoRight;
        }
        const uint64_t offset = access.iova - entry->iova;
        if (offset > entry->length || access.length > entry->length - offset) {
            return Denial::kOutOfRange;
        }
        target = {entry->start.region, entry->start.offset + offset};
        return Denial::kNone;
    }

    // The bytes of an access that is not empty, if it is granted and they are in one mapping.
    // `latest` serves a run of accesses that have the same domain, rights and QP.
    std::byte* find_mapped(Domain domain, const Access& access, MappedRange& latest) const {
        if (std::byte* bytes = latest.find(access.key, access.iova, access.length)) {
            return bytes;
        }
        latest = range_from(domain, access);
        return latest.find(access.key, access.iova, access.length);
    }

private:
    // Indices are random, so their low bits pick a chain. The number of chains is fixed, because
    // rehashing would hold up the data path; they take 256 KiB once all have been used.
    using Chain = std::forward_list<KeyEntry>;
    static constexpr uint32_t kChains = 1U << 15;

    static uint32_t chain_of(uint32_t key) { return key_index(key) % kChains; }

    KeyEntry* find(uint32_t key) const {
        if (Chain* chain = chains_.find(chain_of(key))) {
            for (KeyEntry& entry : *chain) {
                if (key_index(entry.key) == key_index(key)) {
                    return &entry;
                }
            }
        }
        return nullptr;
    }

    // All that the key grants in the mapping where the access starts. It is empty if it is denied.
    MappedRange range_from(Domain domain, const Access& access) const {
        Target target;
        if (check(domain, access, target) != Denial::kNone) {
            return {};
        }
        const KeyEntry& entry = *by_index_of(access.key);
        const Region::Extent* extent = target.extent();
        if (extent == nullptr) {
            return {};
        }
        const uint64_t first = std::max(entry.start.offset, extent->offset);
        const uint64_t end =
            std::min(entry.start.offset + entry.length, extent->offset + extent->size);
        return {access.key, entry.iova + (first - entry.start.offset), end - first,
                extent->memory.get() + (first - extent->offset)};
    }

    static bool may_use_window(const KeyEntry& window, const Access& access) {
        return window.kind == KeyKind::kWindowType1 ? access.qp_number != 0
                                                    : access.qp_number == window.qp_number;
    }

    const char* check_binding(const KeyEntry& window, const Binding& binding, Target& start) const;
    void unbind(KeyEntry& window);

    SlotTable<Chain> chains_;
};

}  // namespace ronic::memory
