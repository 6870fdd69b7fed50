#include "byte_checker/inspector.h"

#include "common/expect.h"

namespace programs {
namespace {

const char* name_of(Side side) {
    return side == kClient ? "client" : "server";
}

// Zero if `offset` is inside the piece.
uint32_t distance(const Piece& piece, uint32_t offset) {
    if (offset < piece.offset) {
        return piece.offset - offset;
    }
    const uint32_t end = piece.offset + piece.length;
    return offset < end ? 0 : offset - end + 1;
}

}  // namespace

Inspector::Inspector(const Planner& planner, Side side, Bytes memory, uint32_t round)
    : planner_(planner),
      side_(side),
      memory_(memory),
      expected_(planner.model().after(side)),
      round_(round) {}

void Inspector::check_payload(Side requester, size_t index, const char* moment) const {
    size_t passed = 0;
    for (const Piece& piece : pieces_here(requester, index)) {
        const auto actual = memory_.subspan(piece.offset, piece.length);
        const auto expected = expected_.subspan(piece.offset, piece.length);
        const size_t wrong = first_difference(actual, expected);
        if (wrong < piece.length) {
            fail("%s: wrong byte at offset %zu %s: 0x%02x, expected 0x%02x",
                 name(requester, index).c_str(), passed + wrong, moment, actual[wrong],
                 expected[wrong]);
        }
        passed += piece.length;
    }
}

void Inspector::check_all() const {
    const size_t wrong = first_difference(memory_, expected_);
    if (wrong < memory_.size()) {
        fail("%s at the %s: 0x%02x, expected 0x%02x", locate(wrong).c_str(), name_of(side_),
             memory_[wrong], expected_[wrong]);
    }
}

bool Inspector::will_change(uint32_t offset) const {
    return planner_.model().before(side_)[offset] != expected_[offset];
}

bool Inspector::has_changed(uint32_t offset) const {
    return __atomic_load_n(&memory_[offset], __ATOMIC_ACQUIRE) !=
           planner_.model().before(side_)[offset];
}

std::string Inspector::name(Side requester, size_t index) const {
    return "round " + std::to_string(round_) + ", " + name_of(requester) + "'s " +
           describe(planner_.operations(requester), index);
}

const Pieces& Inspector::pieces_here(Side requester, size_t index) const {
    const Operation& operation = planner_.operations(requester)[index];
    return requester == side_ ? operation.local : operation.remote;
}

// Blames the operation with the nearest piece.
std::string Inspector::locate(uint32_t offset) const {
    std::string place;
    uint32_t nearest = UINT32_MAX;
    for (const Side requester : {kClient, kServer}) {
        for (size_t index = 0; index < planner_.operations(requester).size(); ++index) {
            for (const Piece& piece : pieces_here(requester, index)) {
                if (distance(piece, offset) >= nearest) {
                    continue;
                }
                nearest = distance(piece, offset);
                place = name(requester, index);
                place += nearest == 0 ? ": wrong byte" : ": wrong guard byte";
                place += " at offset " + std::to_string(int64_t{offset} - piece.offset);
                place += " of a piece of " + std::to_string(piece.length) + " bytes";
            }
        }
    }
    return place;
}

}  // namespace programs
