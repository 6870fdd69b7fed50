// Memory keys, and the check that stands before every access.
#pragma once

#include "base/slot_table.h"
#include "memory/region.h"

namespace ronic::memory {

// A protection domain: a number that no other on the NIC has.
enum class Domain : uint32_t {};

// A key is a slot in the table and a tag in its low byte.
constexpr uint32_t make_key(uint32_t slot, uint8_t tag) {
    return (slot << 8) | tag;
}
constexpr uint32_t key_slot(uint32_t key) {
    return key >> 8;
}

// What a key grants.
struct KeyEntry {
    uint32_t key = 0;
    Domain domain{};
    uint32_t access = 0;  // ibv_access_flags
    uint64_t iova = 0;
    uint64_t length = 0;
    Target start;  // Without a region, the entry grants nothing.
};

struct Access {
    uint32_t key = 0;
    uint64_t iova = 0;
    uint64_t length = 0;
    uint32_t rights = 0;  // ibv_access_flags; a local read needs none.
};

enum class Denial : uint8_t { kNone, kUnknownKey, kOtherDomain, kNoRight, kOutOfRange };

const char* describe(Denial denial);

class KeyTable {
public:
    void insert(const KeyEntry& entry) { entries_[key_slot(entry.key)] = entry; }
    void erase(uint32_t key) { entries_[key_slot(key)] = {}; }

    // Sets `target` unless it denies the access.
    Denial check(Domain domain, const Access& access, Target& target) const {
        const KeyEntry* entry = entries_.find(key_slot(access.key));
        if (entry == nullptr || entry->key != access.key || entry->start.region == nullptr) {
            return Denial::kUnknownKey;
        }
        if (entry->domain != domain) {
            return Denial::kOtherDomain;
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

private:
    SlotTable<KeyEntry> entries_;
};

}  // namespace ronic::memory
