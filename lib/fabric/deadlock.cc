#include "fabric/deadlock.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace ronic::fabric {
namespace {

using Place = Network::Place;

// A depth-first search among one priority's stuck queues.
class CycleSearch {
public:
    CycleSearch(const Network& network, uint8_t priority, Instant since)
        : network_(network), priority_(priority), since_(since) {}

    bool stuck(const Place& place) const {
        return place.port != nullptr && place.port->stuck_since(priority_) <= since_;
    }

    // If it finds a cycle, that is what trail() holds.
    bool visit(const Place& place) {
        if (const auto again = std::ranges::find(trail_, &place); again != trail_.end()) {
            trail_.erase(trail_.begin(), again);
            return true;
        }
        if (!visited_.insert(&place).second) {
            return false;
        }
        trail_.push_back(&place);
        for (size_t port = 0; port < network_.port_count(place.peer); ++port) {
            const Place& next = network_.place(place.peer, port);
            if (stuck(next) && next.port->holds_frame_from(priority_, place.peer_port) &&
                visit(next)) {
                return true;
            }
        }
        trail_.pop_back();
        return false;
    }

    std::string trail() const {
        std::vector<std::string> names(trail_.size());
        std::ranges::transform(trail_, names.begin(),
                               [&](const Place* place) { return network_.name_of(*place); });
        return fmt::to_string(fmt::join(names, ", "));
    }

private:
    const Network& network_;
    uint8_t priority_;
    Instant since_;
    std::set<const Place*> visited_;
    std::vector<const Place*> trail_;
};

}  // namespace

std::optional<std::string> find_deadlock(const Network& network, Instant since) {
    for (uint8_t priority = 0; priority < kPriorities; ++priority) {
        CycleSearch search(network, priority, since);
        for (const Place& place : network.places()) {
            if (search.stuck(place) && search.visit(place)) {
                return fmt::format("priority {} is paused in a cycle: {}", priority,
                                   search.trail());
            }
        }
    }
    return std::nullopt;
}

}  // namespace ronic::fabric
