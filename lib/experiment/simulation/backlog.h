// A flow's messages that have not completed. They are posted as its send queue has room, and a
// long one in pieces.
#pragma once

#include <optional>

#include "base/fifo.h"
#include "base/units.h"

namespace ronic::experiment {

class Backlog {
public:
    // An open loop that asks for more than the network carries would take all the memory.
    static constexpr uint64_t kMostOfAGroup = 20'000'000;

    struct Message {
        uint64_t bytes = 0;
        Instant wanted{};
    };

    struct Piece {
        uint32_t bytes = 0;
        bool last = false;
    };

    Backlog(uint32_t depth, uint32_t longest_piece)
        : depth_(depth), longest_piece_(longest_piece) {}

    const Fifo<Message>& messages() const { return messages_; }
    void add(const Message& message) { messages_.push(message); }

    // The caller must post it.
    std::optional<Piece> next_piece() {
        if (outstanding_ == depth_ || posted_messages_ == messages_.size()) {
            return std::nullopt;
        }
        const uint64_t left = messages_[posted_messages_].bytes - posted_bytes_;
        const Piece piece{static_cast<uint32_t>(std::min<uint64_t>(left, longest_piece_)),
                          left <= longest_piece_};
        posted_bytes_ = piece.last ? 0 : posted_bytes_ + piece.bytes;
        posted_messages_ += piece.last ? 1 : 0;
        ++outstanding_;
        return piece;
    }

    // The oldest piece has succeeded. Returns the message that it was the last of, if any.
    std::optional<Message> on_completion() {
        --outstanding_;
        completed_bytes_ += longest_piece_;
        if (completed_bytes_ < messages_.front().bytes) {
            return std::nullopt;
        }
        --posted_messages_;
        completed_bytes_ = 0;
        return messages_.pop();
    }

private:
    uint32_t depth_;
    uint32_t longest_piece_;
    Fifo<Message> messages_;
    size_t posted_messages_ = 0;
    uint64_t posted_bytes_ = 0;     // Of the first message that is not wholly posted.
    uint64_t completed_bytes_ = 0;  // Of the oldest.
    uint32_t outstanding_ = 0;
};

}  // namespace ronic::experiment
