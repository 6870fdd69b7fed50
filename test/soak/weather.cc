#include "test/soak/weather.h"

namespace ronic::soak {
namespace {

using namespace std::chrono_literals;

fault::Config draw_faults(Dice& dice) {
    const auto share = [&] { return dice.one_of({0.0, 0.0, 0.02, 0.1, 0.3}); };
    return {.seed = dice.next(),
            .loss = share(),
            .corruption = share() / 2,
            .duplication = share(),
            .reordering = share(),
            .reordering_lag = dice.one_of<Nanos>({2us, 30us, 2ms}),
            .delay = dice.one_of<Nanos>({0us, 0us, 0us, 20us, 500us})};
}

}  // namespace

void change_weather(test::Cluster& cluster, Dice& dice) {
    nic::Nic& nic = cluster.nic(dice.below(cluster.size()));
    if (!nic.link_up() || dice.chance(0.15)) {
        nic.set_link(!nic.link_up());
    } else {
        nic.set_faults(dice.chance(0.9) ? draw_faults(dice) : fault::Config{});
    }
}

void heal(test::Cluster& cluster) {
    for (nic::Nic* nic : cluster.nics()) {
        nic->set_faults({});
        nic->set_link(true);
    }
}

}  // namespace ronic::soak
