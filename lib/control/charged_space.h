// A program's memory, whose mappings in the daemon count against its account.
#pragma once

#include "base/units.h"
#include "memory/address_space.h"
#include "nic/objects/quota.h"

namespace ronic::control {

class ChargedSpace final : public memory::AddressSpace {
public:
    ChargedSpace(std::unique_ptr<memory::AddressSpace> space, std::shared_ptr<nic::Account> account)
        : space_(std::move(space)), account_(std::move(account)) {}

    memory::Mapping map(uint64_t pool_offset, uint64_t size) override {
        const auto charged = std::make_shared<ChargedMapping>();
        charged->count = {account_, nic::Quota::kMappings, 1};
        charged->pages = {account_, nic::Quota::kMappedPages, size / kPageSize};
        charged->mapping = space_->map(pool_offset, size);
        return {charged, charged->mapping.get()};
    }

    bool read(std::span<const memory::Piece> pieces) override { return space_->read(pieces); }
    bool write(std::span<const memory::Piece> pieces) override { return space_->write(pieces); }

private:
    struct ChargedMapping {
        nic::Charge count;
        nic::Charge pages;
        memory::Mapping mapping;
    };

    std::unique_ptr<memory::AddressSpace> space_;
    std::shared_ptr<nic::Account> account_;
};

}  // namespace ronic::control
