// Compares one end's real memory with the model, and names the first byte that is wrong.
#pragma once

#include <cstdint>
#include <string>

#include "byte_checker/planner.h"
#include "common/memory.h"

namespace programs {

class Inspector {
public:
    Inspector(const Planner& planner, Side side, Bytes memory, uint32_t round);

    // Checks the bytes that an operation of `requester` has delivered to this end.
    void check_payload(Side requester, size_t index, const char* moment) const;

    // Checks every byte: payloads, sources, guards, and the margins outside the MR.
    void check_all() const;

    // Whether the byte at `offset` differs before and after the round, and has done so by now.
    bool will_change(uint32_t offset) const;
    bool has_changed(uint32_t offset) const;

    // For example "round 3, client's operation 12 (WRITE of 4097 bytes)".
    std::string name(Side requester, size_t index) const;

private:
    const Pieces& pieces_here(Side requester, size_t index) const;
    std::string locate(uint32_t offset) const;

    const Planner& planner_;
    Side side_;
    Bytes memory_;
    std::span<const uint8_t> expected_;
    uint32_t round_;
};

}  // namespace programs
