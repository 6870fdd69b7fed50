// Flowlet routing as in LetFlow (Vanini and others, NSDI 2017): a flow that has been silent for a
// gap takes a new path at random. A gap longer than the paths' difference in delay keeps its order.
#include "base/random.h"
#include "fabric/policies.h"

namespace ronic::fabric {
namespace {

class Flowlet final : public Router {
public:
    Flowlet(Nanos gap, uint64_t seed) : gap_(gap), random_(seed), table_(kEntries) {}

    PortId choose(const Transit& frame, std::span<const PortId> choices, Instant now) override {
        const uint64_t flow = frame.flow_hash();
        Entry& entry = table_[Random(flow).below(kEntries)];
        if (now >= entry.expiry) {
            entry.draw = random_.next();
        }
        entry.expiry = now + gap_;
        // Flows that share an entry may have different choices.
        return choices[Random(entry.draw ^ flow).below(choices.size())];
    }

private:
    static constexpr size_t kEntries = 4096;

    struct Entry {
        Instant expiry{};
        uint64_t draw = 0;
    };

    Nanos gap_;
    Random random_;
    std::vector<Entry> table_;
};

}  // namespace

std::unique_ptr<Router> make_flowlet(const SwitchConfig& config, uint64_t seed) {
    return std::make_unique<Flowlet>(config.flowlet_gap, seed);
}

}  // namespace ronic::fabric
