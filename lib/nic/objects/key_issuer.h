// Chooses the keys of a NIC's regions and windows. Any thread may call it.
#pragma once

#include <functional>
#include <mutex>
#include <unordered_set>

#include "nic/objects/inventory.h"

namespace ronic::nic {

class KeyIssuer {
public:
    // A key whose index no other has, for the life of this object.
    class Key {
    public:
        // `resource` is a region or a window. Throws ENOMEM when the NIC has none left.
        Key(KeyIssuer& issuer, Resource resource);
        Key(const Key&) = delete;
        Key& operator=(const Key&) = delete;
        ~Key();

        uint32_t value() const { return value_; }

    private:
        KeyIssuer& issuer_;
        Inventory::Lease lease_;
        uint32_t value_;
    };

    // All of a key's bits come from `draw_secret`. Without it they follow from the NIC's seed, so
    // that a simulation can be repeated.
    KeyIssuer(Inventory& inventory, std::function<uint32_t()> draw_secret)
        : inventory_(inventory), draw_secret_(std::move(draw_secret)) {}

private:
    uint32_t take(const Inventory::Lease& lease);

    Inventory& inventory_;
    std::function<uint32_t()> draw_secret_;
    std::mutex mutex_;
    std::unordered_set<uint32_t> drawn_indices_;
};

}  // namespace ronic::nic
