#include "traffic/generator.h"

#include <fmt/core.h>

#include <mutex>
#include <stdexcept>

#include "nic/nic.h"
#include "traffic/peers.h"

namespace ronic::traffic {

// The QPs go before the connections do, so the peer is told only once they have stopped sending.
// NOLINTNEXTLINE(misc-use-internal-linkage): Generator::Groups, which has linkage, holds it.
struct Group {
    Group(Ground& ground, Exchange& exchange, Settings wanted, size_t bytes)
        : settings(std::move(wanted)), connections(exchange), flow(ground, bytes) {}

    Settings settings;
    Connections connections;
    Flow flow;
};

namespace {

// Where a NIC keeps its first address.
constexpr size_t kFirstAddress = 1;

Way way_to(const nic::Nic& nic, const wire::IpAddress& destination, const Settings& settings) {
    const std::optional<wire::IpAddress> source = nic.source_for(destination);
    if (!source) {
        throw std::runtime_error(
            fmt::format("{} has no route to {}", settings.nic, destination.to_string()));
    }
    return {*source, destination, settings.mtu, settings.priority, settings.timeout};
}

uint32_t mtu_between(const nic::Nic& nic, const nic::Nic& peer, uint32_t wanted) {
    const uint32_t most = std::min(nic.config().mtu, peer.config().mtu);
    if (wanted > most) {
        throw std::runtime_error(fmt::format("mtu={}: the port's MTU is {}", wanted, most));
    }
    return wanted == 0 ? most : wanted;
}

std::unique_ptr<Group> make_local(Ground& ground, Exchange& from, nic::Nic& peer,
                                  const Settings& settings) {
    const Shape shape = settings.shape();
    const Way out = way_to(from.nic(), peer.gids()[kFirstAddress], settings);
    Way back = out;
    std::swap(back.source, back.destination);

    auto group = std::make_unique<Group>(
        ground, from, settings, Initiator::bytes_needed(shape) + Target::layout(shape).bytes());
    Initiator& initiator = group->flow.add_initiator(from.nic(), settings);
    Target& target = group->flow.add_target(peer, shape);
    for (uint32_t qp = 0; qp < shape.qps; ++qp) {
        initiator.endpoint().connect(qp, out, {target.endpoint().queue(qp).number});
        target.endpoint().connect(qp, back, {initiator.endpoint().queue(qp).number});
    }
    initiator.aim_at(target.endpoint().window(), &target.tally());
    return group;
}

std::unique_ptr<Group> make_remote(Ground& ground, Exchange& from, const wire::IpAddress& peer,
                                   const Settings& settings, uint64_t token) {
    if (!peer.is_unicast()) {
        throw std::runtime_error(fmt::format("peer={}: no NIC has that address", settings.peer));
    }
    const Shape shape = settings.shape();
    const Way way = way_to(from.nic(), peer, settings);
    auto group = std::make_unique<Group>(ground, from, settings, Initiator::bytes_needed(shape));
    Initiator& initiator = group->flow.add_initiator(from.nic(), settings);
    call_peer(initiator, shape, way, token, group->connections, ground.executor);
    return group;
}

GroupReport report_of(const Listener::Guest& guest, const nic::Nic& nic, size_t number) {
    const Shape& shape = guest.shape;
    return {fmt::format("{}{}", kServedPrefix, number),
            {.nic = nic.config().name,
             .peer = guest.way.destination.to_string(),
             .operation = shape.operation,
             .sizes = Sizes::fixed(shape.largest),
             .qps = shape.qps,
             .depth = shape.depth,
             .priority = guest.way.priority,
             .seed = shape.seed,
             .verify = shape.verify,
             .mtu = guest.way.mtu},
            guest.flow.report(),
            true};
}

}  // namespace

// The NICs, and what each does for other daemons.
class Generator::Peers {
public:
    Peers(Ground& ground, const std::vector<nic::Nic*>& nics, const Options& options) {
        Random seeds(options.seed);
        next_token_ = seeds.next();
        for (nic::Nic* nic : nics) {
            listeners_.emplace_back(ground,
                                    exchanges_.emplace_back(*nic, seeds.next(), options.on_visit));
        }
    }

    Exchange& first() { return exchanges_.front(); }

    Exchange& named(const std::string& key, const std::string& name) {
        return exchanges_[index_of(key, name)];
    }

    Exchange& after(const std::string& name) {
        return exchanges_[(index_of("nic", name) + 1) % exchanges_.size()];
    }

    uint64_t new_token() { return next_token_++; }

    void listen(bool on) {
        const std::scoped_lock lock(mutex_);
        for (size_t index = 0; index < exchanges_.size(); ++index) {
            exchanges_[index].listen(on);
            if (!on) {
                listeners_[index].serve();
                listeners_[index].drop_all();
            }
        }
    }

    void serve() {
        const std::scoped_lock lock(mutex_);
        for (Listener& listener : listeners_) {
            listener.serve();
        }
    }

    void add_reports(std::vector<GroupReport>& reports) {
        const std::scoped_lock lock(mutex_);
        size_t number = 0;
        for (size_t index = 0; index < exchanges_.size(); ++index) {
            for (const auto& [key, guest] : listeners_[index].guests()) {
                reports.push_back(report_of(guest, exchanges_[index].nic(), number++));
            }
        }
    }

private:
    size_t index_of(const std::string& key, const std::string& name) const {
        std::string names;
        for (size_t index = 0; index < exchanges_.size(); ++index) {
            if (exchanges_[index].nic().config().name == name) {
                return index;
            }
            names += (index == 0 ? "" : ", ") + exchanges_[index].nic().config().name;
        }
        throw std::runtime_error(fmt::format("{}={}: expected {}one of {}", key, name,
                                             key == "peer" ? "an IP address or " : "", names));
    }

    std::atomic<uint64_t> next_token_;
    std::deque<Exchange> exchanges_;
    std::mutex mutex_;  // For the listeners.
    std::deque<Listener> listeners_;
};

// The groups by name. One is made and destroyed outside the lock, since that can take seconds.
class Generator::Groups {
public:
    void require_free(const std::string& name) {
        const std::scoped_lock lock(mutex_);
        refuse_if_taken(name);
    }

    std::string insert(std::string name, const std::shared_ptr<Group>& group) {
        const std::scoped_lock lock(mutex_);
        for (size_t number = 0; name.empty(); ++number) {
            const std::string candidate = fmt::format("flow{}", number);
            name = by_name_.contains(candidate) ? "" : candidate;
        }
        refuse_if_taken(name);
        by_name_.emplace(name, group);
        order_.push_back(name);
        return name;
    }

    std::shared_ptr<Group> find(const std::string& name) {
        const std::scoped_lock lock(mutex_);
        const auto found = by_name_.find(name);
        return found == by_name_.end() ? nullptr : found->second;
    }

    std::shared_ptr<Group> at(const std::string& name) {
        std::shared_ptr<Group> group = find(name);
        if (!group) {
            throw std::runtime_error(fmt::format("there is no traffic group '{}'", name));
        }
        return group;
    }

    void erase(const std::string& name) {
        const std::shared_ptr<Group> kept_past_the_lock = at(name);
        const std::scoped_lock lock(mutex_);
        by_name_.erase(name);
        std::erase(order_, name);
    }

    std::vector<std::string> names() {
        const std::scoped_lock lock(mutex_);
        return order_;
    }

private:
    void refuse_if_taken(const std::string& name) const {
        if (by_name_.contains(name)) {
            throw std::runtime_error(fmt::format("there is a traffic group '{}' already", name));
        }
    }

    std::mutex mutex_;
    std::map<std::string, std::shared_ptr<Group>> by_name_;
    std::vector<std::string> order_;
};

Generator::Generator(Stage& stage, dataplane::Executor& executor,
                     const std::vector<nic::Nic*>& nics, const Options& options)
    : ground_(new Ground{stage, executor, options.memory_limit}),
      peers_(std::make_unique<Peers>(*ground_, nics, options)),
      groups_(std::make_unique<Groups>()) {}

Generator::~Generator() = default;

std::string Generator::add(std::string name, Settings settings) {
    groups_->require_free(name);
    settings.shape().check();
    Exchange& from = settings.nic.empty() ? peers_->first() : peers_->named("nic", settings.nic);
    settings.nic = from.nic().config().name;

    std::shared_ptr<Group> group;
    if (const auto address = wire::IpAddress::parse(settings.peer)) {
        settings.mtu = mtu_between(from.nic(), from.nic(), settings.mtu);
        group = make_remote(*ground_, from, *address, settings, peers_->new_token());
    } else {
        nic::Nic& peer = settings.peer.empty() ? peers_->after(settings.nic).nic()
                                               : peers_->named("peer", settings.peer).nic();
        settings.peer = peer.config().name;
        settings.mtu = mtu_between(from.nic(), peer, settings.mtu);
        group = make_local(*ground_, from, peer, settings);
    }
    group->flow.activate();
    return groups_->insert(std::move(name), group);
}

void Generator::remove(const std::string& name) {
    groups_->erase(name);
}

void Generator::start(const std::string& name) {
    if (groups_->at(name)->flow.start() == State::kFailed) {
        throw std::runtime_error(
            fmt::format("traffic group '{}' has failed; remove it and add it again", name));
    }
}

void Generator::stop(const std::string& name) {
    groups_->at(name)->flow.stop();
}

std::vector<std::string> Generator::names() const {
    return groups_->names();
}

GroupReport Generator::report(const std::string& name) const {
    const std::shared_ptr<Group> group = groups_->at(name);
    return {name, group->settings, group->flow.report()};
}

std::vector<GroupReport> Generator::reports() const {
    std::vector<GroupReport> reports;
    for (const std::string& name : names()) {
        if (const std::shared_ptr<Group> group = groups_->find(name)) {
            reports.push_back({name, group->settings, group->flow.report()});
        }
    }
    peers_->add_reports(reports);
    return reports;
}

void Generator::listen(bool on) {
    peers_->listen(on);
}

void Generator::serve_peers() {
    peers_->serve();
}

}  // namespace ronic::traffic
