// Decides how long frames wait for a port that refuses them.
#pragma once

#include <algorithm>

#include "base/units.h"

namespace ronic::nic {

class StallWatch {
public:
    static constexpr Nanos kRetryAfter = std::chrono::microseconds(20);

    void on_sent() { refused_since_ = kNever; }

    // Called at each refusal. Dropping the frames lets their QPs time out.
    bool gives_up(bool link_up, Instant now) {
        refused_since_ = std::min(refused_since_, now);
        return !link_up || now - refused_since_ >= kLongestStall;
    }

private:
    // A port that takes nothing for this long has lost its peer.
    static constexpr Nanos kLongestStall = std::chrono::milliseconds(500);

    Instant refused_since_ = kNever;
};

}  // namespace ronic::nic
