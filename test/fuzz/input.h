// A fuzzer's bytes, read as a series of choices.
//
// Most values of a byte choose what is valid, so random bytes are a sound script with a few flaws,
// and they reach as deep as a sound one. Past its end an input reads as zeros, which are valid too.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <span>
#include <vector>

namespace ronic::fuzz {

class Input {
public:
    explicit Input(std::span<const std::byte> bytes) : rest_(bytes) {}

    bool empty() const { return rest_.empty(); }

    // Fewer at the end.
    std::span<const std::byte> take(size_t count) {
        const std::span<const std::byte> taken = rest_.first(std::min(count, rest_.size()));
        rest_ = rest_.subspan(taken.size());
        return taken;
    }

    template <typename T>
    T raw() {
        T value{};
        std::ranges::copy(take(sizeof value), reinterpret_cast<std::byte*>(&value));
        return value;
    }

    uint8_t byte() {
        if (empty()) {
            return 0;
        }
        return static_cast<uint8_t>(take(1)[0]);
    }

    // `bound` is at most 65,536.
    uint32_t below(size_t bound) {
        return (bound <= UINT8_MAX + 1 ? byte() : raw<uint16_t>()) % bound;
    }
    bool flag() { return below(2) != 0; }
    bool rarely() { return byte() >= kFirstRare; }

    template <typename T>
    T one_of(std::initializer_list<T> choices) {
        return choices.begin()[below(choices.size())];
    }

    template <typename Choices>
    auto& among(Choices& choices) {
        return choices[below(choices.size())];
    }

    // Mostly `right`. Otherwise a neighbour of it, or it with one bit flipped, or anything.
    template <typename T>
    T about(T right) {
        if (!rarely()) {
            return right;
        }
        switch (below(3)) {
            case 0:
                return static_cast<T>(right + one_of<uint64_t>({1, ~0ULL, 8, ~7ULL}));
            case 1:
                return static_cast<T>(right ^ (uint64_t{1} << below(8 * sizeof right)));
            default:
                return raw<T>();
        }
    }

    // Changes a few of the bytes.
    void damage(std::span<std::byte> bytes) {
        for (uint32_t count = 1 + below(3); count != 0 && !bytes.empty(); --count) {
            std::byte& victim = among(bytes);
            victim = flag() ? std::byte{byte()} : victim ^ (std::byte{1} << below(8));
        }
    }

private:
    static constexpr uint8_t kFirstRare = 244;

    std::span<const std::byte> rest_;
};

}  // namespace ronic::fuzz
