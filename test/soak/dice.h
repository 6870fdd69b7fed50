// Seeded choices among a few values.
#pragma once

#include <initializer_list>

#include "base/random.h"

namespace ronic::soak {

struct Dice : Random {
    using Random::Random;

    template <typename T>
    T one_of(std::initializer_list<T> choices) {
        return choices.begin()[below(choices.size())];
    }

    template <typename Choices>
    auto& among(Choices&& choices) {
        return choices[below(choices.size())];
    }
};

}  // namespace ronic::soak
