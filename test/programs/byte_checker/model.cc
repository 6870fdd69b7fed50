#include "byte_checker/model.h"

#include <algorithm>
#include <cstring>

namespace programs {
namespace {

void scatter(std::span<const uint8_t> payload, Image& memory, const Pieces& pieces) {
    for (const Piece& piece : pieces) {
        const size_t length = std::min<size_t>(piece.length, payload.size());
        std::copy_n(payload.begin(), length, memory.begin() + piece.offset);
        payload = payload.subspan(length);
    }
}

}  // namespace

Image gather(std::span<const uint8_t> memory, const Pieces& pieces) {
    Image payload;
    for (const Piece& piece : pieces) {
        const auto bytes = memory.subspan(piece.offset, piece.length);
        payload.insert(payload.end(), bytes.begin(), bytes.end());
    }
    return payload;
}

Model::Model(size_t memory_bytes) : before_{Image(memory_bytes), Image(memory_bytes)} {}

void Model::scramble(Random& random) {
    for (Image& image : before_) {
        random.fill(image);
    }
    after_ = before_;
}

void Model::apply(Side requester, const Operation& operation) {
    Image& local = after_[requester];
    Image& remote = after_[other(requester)];
    if (operation.traits().fetches) {
        scatter(gather(remote, operation.remote), local, operation.local);
    } else {
        scatter(gather(local, operation.local), remote, operation.remote);
    }
    if (operation.traits().atomic) {
        apply_atomic(requester, operation);
    }
}

uint64_t Model::word_at(Side side, uint32_t offset) const {
    uint64_t word = 0;
    std::memcpy(&word, &after_[side][offset], sizeof(word));
    return word;
}

void Model::apply_atomic(Side requester, const Operation& operation) {
    const uint32_t offset = operation.remote.front().offset;
    uint64_t word = word_at(other(requester), offset);
    if (operation.verb == Verb::kFetchAdd) {
        word += operation.compare_or_add;
    } else if (word == operation.compare_or_add) {
        word = operation.swap;
    }
    std::memcpy(&after_[other(requester)][offset], &word, sizeof(word));
}

}  // namespace programs
