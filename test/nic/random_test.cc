// Properties that hold for every seed: of random work on a faulty link, and of random nonsense.
#include <rapidcheck.h>

#include <list>

#include "test/nic/fixture/pair.h"
#include "test/nic/fixture/stream.h"
#include "wire/spray.h"

namespace ronic::test {
namespace {

constexpr size_t kOperations = 30;

template <typename T>
T one_of(Random& random, std::initializer_list<T> choices) {
    return choices.begin()[random.below(choices.size())];
}

void draw_stages(Random& random, nic::Config& nic) {
    const std::vector<std::string> policies = sched::policy_names();
    nic.scheduler.policy = policies[random.below(policies.size())];
    nic.scheduler.parameters[{"wqefc", "credits"}] = 4;
    nic.scheduler.parameters[{"wqefc", "tiny_bytes"}] = 1000;
    nic.scheduler.credits = one_of(random, {1, 5, 32, 256});
    nic.scheduler.quantum_bytes = one_of(random, {1, 5000, 256 * 1024});
    nic.cache = {.entries = 2, .ways = 2, .miss_latency = one_of(random, {0ns, 300ns})};
    if (random.chance(0.3)) {
        nic.cache.wqes = {.entries = 4, .ways = 2};
        nic.cache.translations = {.entries = 2, .ways = 2};
        nic.cache.pcie = {.latency = 250ns, .rate = BitRate::gbps(50), .parallel_reads = 2};
        nic.cache.wqe_time = 200ns;
        nic.cache.receive_packets = 4;
    }
}

// Every part of the NIC is made small at times, so that its limits are met.
Options draw_options(Random& random, double loss) {
    Options options{.seed = random.next()};
    options.faults = {.loss = loss,
                      .duplication = one_of(random, {0.0, 0.02, 0.1}),
                      .reordering = one_of(random, {0.0, 0.02, 0.1})};
    options.nic.link_rate = BitRate::gbps(one_of(random, {0, 25, 100}));
    draw_stages(random, options.nic);
    options.nic.transport.window_packets = one_of(random, {1, 7, 512, 512});
    if (random.chance(0.25)) {
        options.nic.transport.congestion = {"fixed", {BitRate::gbps(10), 10'000}};
    }
    if (random.chance(0.4)) {
        cc::Config& congestion = options.nic.transport.congestion;
        congestion.controller =
            one_of(random, {"dcqcn", "timely", "dctcp", "hpcc", "rtt_dcqcn", "drain"});
        congestion.window = one_of(random, {cc::Window::kOwn, cc::Window::kScaled});
        congestion.ack_priority = random.chance(0.5) ? std::optional<uint8_t>(7) : std::nullopt;
        options.nic.pfc = {.enabled = true, .xoff_bytes = 2000};
    }
    options.qp.depth = one_of(random, {1, 4, 32});
    options.qp.cq_depth = 64;
    options.qp.first_index = -static_cast<uint32_t>(random.below(kOperations));
    return options;
}

// Which ends of the link have the extensions.
enum class Extended : uint8_t {
    kNeither,
    kSelective,
    kMultipath,
    kMultiplexed,
    kBySize,
    kAll,
    kOneEnd,
    kSprayed,
    kSharded  // Both have shards, and at times the extensions that go with those.
};

transport::Extensions draw_selective(Random& random, bool multipath) {
    return {.selective = {.enabled = !multipath || random.chance(0.5),
                          .reordering = one_of<Nanos>(random, {0us, 10us, 1s}),
                          .probe = one_of<Nanos>(random, {1us, 100us, 100us}),
                          .held_packets = one_of<uint32_t>(random, {0, 3, 16384, 16384})},
            .multipath = {multipath ? one_of<uint32_t>(random, {2, 8, 64}) : 1}};
}

transport::MultiplexingConfig draw_multiplexing(Random& random) {
    using enum transport::MultiplexingConfig::Mode;
    return {one_of(random, {kCadence, kSharedFifo}), one_of<uint32_t>(random, {1, 1, 8}),
            one_of<uint32_t>(random, {1, 4096})};
}

sched::SizeRule draw_size_rule(Random& random) {
    using enum sched::SizeRule::Measure;
    return {one_of(random, {kRemaining, kWhole}),
            {100, 1000, 5000},
            random.chance(0.8),
            random.chance(0.8)};
}

transport::Extensions draw_extensions(Random& random, Extended which) {
    const bool all = which == Extended::kAll || which == Extended::kOneEnd;
    transport::Extensions extensions;
    if (all || which == Extended::kSelective || which == Extended::kMultipath) {
        extensions = draw_selective(random, which != Extended::kSelective && random.chance(0.7));
    }
    if (all || which == Extended::kMultiplexed) {
        extensions.multiplexing = draw_multiplexing(random);
    }
    if (all || which == Extended::kBySize) {
        extensions.priorities = draw_size_rule(random);
    }
    return extensions;
}

// It takes away what shards refuse.
void shard(Options& options, Random& random) {
    nic::Config& nic = options.nic;
    nic.shards = one_of<uint32_t>(random, {2, 2, 3, 5});
    options.queues = one_of<size_t>(random, {1, 2, nic.shards});
    nic.link_rate = {};
    nic.cache = {};
    nic.pfc = {};
    using enum Extended;
    nic.transport.extensions =
        draw_extensions(random, one_of(random, {kNeither, kNeither, kMultipath, kBySize}));
}

void spray(Options& options, Random& random) {
    transport::Config& transport = options.nic.transport;
    transport.extensions = draw_selective(random, false);
    transport.delivery.name = delivery::kSpray;
    transport.delivery.spray = {static_cast<delivery::SprayConfig::Entropy>(random.below(4)),
                                one_of<uint32_t>(random, {1, 5, 64}),
                                one_of<uint32_t>(random, {1, 16384, 1U << 20})};
    if (random.chance(0.8)) {
        transport.congestion.controller = one_of(random, {"nscc", "rccc"});
        transport.congestion.base_rtt = one_of<Nanos>(random, {100ns, 2us, 20us});
        transport.congestion.tuning.parameters[{"rccc", "oversubscription"}] = 1 + random.below(4);
    }
}

// The link marks that share of the sprayed requests, and trims as many, whose headers overtake.
void congest(Host& from, Host& to, double share, uint64_t seed) {
    from.port.hook = [&to, share, random = Random(seed)](const wire::Frame& /*frame*/,
                                                         wire::Bytes bytes) mutable {
        if (!wire::is_trimmable(bytes, 0)) {
            return true;
        }
        if (random.chance(share)) {
            wire::set_ecn(&bytes[wire::ip_offset(bytes)], wire::kCe);
        }
        const bool trimmed = random.chance(share);
        if (trimmed) {
            to.port.inject(bytes.first(wire::trim(bytes, 0, random.chance(0.5))));
        }
        return !trimmed;
    };
}

void extend(Options& options, Extended which, Random& random) {
    if (which == Extended::kSprayed) {
        spray(options, random);
        return;
    }
    if (which == Extended::kSharded) {
        shard(options, random);
        return;
    }
    options.nic.transport.extensions = draw_extensions(random, which);
    options.extensions_of_b = draw_extensions(random, which);
    if (which != Extended::kOneEnd) {
        return;
    }
    if (random.chance(0.5)) {
        options.nic.transport.extensions = transport::Extensions{};
    } else {
        options.extensions_of_b = transport::Extensions{};
    }
}

// Whether the extension alone can be relied on to repair every loss in good time.
bool needs_no_timeout(const Options& options) {
    const auto prompt = [](const transport::Extensions& config) {
        return config.retransmits_selectively() && config.selective.reordering < 1ms;
    };
    return prompt(options.nic.transport.extensions) &&
           prompt(options.extensions_of_b.value_or(options.nic.transport.extensions));
}

// Paths that end in different receive queues overtake each other, even on a perfect link. A packet
// that cannot be held is then lost, and a sender that is slow to probe times out.
bool loses_early_packets(const Options& options) {
    const transport::Extensions& config = options.nic.transport.extensions;
    return options.queues > 1 && config.multipath.paths > 1 &&
           config.selective.held_packets < options.nic.transport.window_packets &&
           !needs_no_timeout(options);
}

class Extending : public testing::TestWithParam<Extended> {};
using RandomMix = Extending;
using Nonsense = Extending;

std::string name_of_ends(const testing::TestParamInfo<Extended>& info) {
    constexpr std::array kNames = {"Standard", "Selective", "Multipath", "Multiplexed", "BySize",
                                   "All",      "OneEnd",    "Sprayed",   "Sharded"};
    return kNames.at(static_cast<size_t>(info.param));
}

const auto kAllEnds = testing::Values(
    Extended::kNeither, Extended::kSelective, Extended::kMultipath, Extended::kMultiplexed,
    Extended::kBySize, Extended::kAll, Extended::kOneEnd, Extended::kSprayed, Extended::kSharded);
INSTANTIATE_TEST_SUITE_P(Ends, RandomMix, kAllEnds, name_of_ends);
INSTANTIATE_TEST_SUITE_P(Ends, Nonsense, kAllEnds, name_of_ends);

PathOptions draw_path(Random& random) {
    const auto reads = one_of<uint8_t>(random, {1, 2, 16});
    return {.mtu = 256U << random.below(5),
            .first_psn = wire::kMask24 - static_cast<uint32_t>(random.below(2 * kOperations)),
            .max_reads = reads,
            .max_peer_reads = reads,
            .timeout = 10,
            .min_rnr_timer = one_of<uint8_t>(random, {1, 8}),
            .service_level = static_cast<uint8_t>(random.below(3)),
            .gid_index = static_cast<uint8_t>(random.below(2))};
}

struct Mix {
    size_t streams = 0;
    size_t finished = 0;
    std::vector<Captured> frames;
};

// Throws if a stream finds a promise broken. `tame` leaves the link no fault but `loss`.
Mix run_mix(Extended which, uint64_t seed, double loss, bool tame = false) {
    Random random(seed);
    Options options = draw_options(random, loss);
    options.faults = tame ? Faults{.loss = loss} : options.faults;
    extend(options, which, random);
    Testbed bed(options);
    if (which == Extended::kSprayed) {
        const double share = one_of(random, {0.0, 0.05, 0.3});
        congest(bed.a, bed.b, share, random.next());
        congest(bed.b, bed.a, share, random.next());
    }
    std::list<Stream> streams;
    for (size_t count = options.nic.shards + random.below(3); count != 0; --count) {
        PathOptions path = draw_path(random);
        path.timeout = needs_no_timeout(options) && random.chance(0.5) ? 0 : path.timeout;
        Host& far = random.chance(0.1) ? bed.a : bed.b;
        const Connection connection = bed.add_connection(bed.a, far, path);
        const Stream::End here{bed.a.program, connection.requester};
        const Stream::End there{far.program, connection.responder};
        streams.emplace_back(here, there, kOperations, path.mtu, random.next());
        streams.emplace_back(there, here, kOperations, path.mtu, random.next());
    }
    const auto step_all = [&] {
        return std::ranges::count_if(streams, &Stream::step) == std::ssize(streams);
    };
    if (!bed.executor.run_until(step_all, 60s)) {
        throw std::runtime_error("the work neither finished nor failed");
    }
    bed.run(1s);
    std::ranges::for_each(streams, &Stream::check_the_end);
    const size_t failed = std::ranges::count_if(streams, &Stream::failed);
    const bool is_lossless = tame && loss == 0 && !loses_early_packets(options);
    if (is_lossless && bed.a.counter("local_ack_timeout_err") != 0) {
        throw std::runtime_error("a QP timed out on a perfect link");
    }
    const bool both = which == Extended::kSelective || which == Extended::kMultipath ||
                      which == Extended::kSprayed;
    if (both && bed.a.counter("packet_seq_err") + bed.a.counter("implied_nak_seq_err") != 0) {
        throw std::runtime_error("a selective QP took a gap for a reason to go back N");
    }
    return {streams.size(), streams.size() - failed, std::move(bed.a.port.sent)};
}

// Smaller seeds are not simpler ones, so there is nothing to shrink.
uint64_t draw_seed() {
    return *rc::gen::noShrink(rc::gen::resize(rc::kNominalSize, rc::gen::arbitrary<uint64_t>()));
}

TEST_P(RandomMix, FinishesOnAPerfectLinkWithoutATimeout) {
    EXPECT_TRUE(rc::check([] {
        const Mix mix = run_mix(GetParam(), draw_seed(), 0, true);
        RC_ASSERT(mix.finished == mix.streams);
    }));
}

TEST_P(RandomMix, EveryByteArrivesOnceAndInOrderOrTheQpRunsOutOfRetries) {
    Mix total;
    EXPECT_TRUE(rc::check([&] {
        const int loss_percent = *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(0, 31));
        const Mix mix = run_mix(GetParam(), draw_seed(), loss_percent / 100.0);
        total.streams += mix.streams;
        total.finished += mix.finished;
    }));
    EXPECT_GT(total.finished, total.streams * 8 / 10);
}

TEST_P(RandomMix, AtThirtyPercentLossMostStreamsFinishAndSomeFail) {
    Mix total;
    const uint64_t seeds = GetParam() == Extended::kNeither ? 60 : 20;
    for (uint64_t seed = 1; seed <= seeds; ++seed) {
        SCOPED_TRACE(seed);
        const Mix mix = run_mix(GetParam(), seed, 0.3);
        total.streams += mix.streams;
        total.finished += mix.finished;
    }
    RecordProperty("finished",
                   std::to_string(total.finished) + "/" + std::to_string(total.streams));
    EXPECT_GT(total.finished, total.streams / 2);
    // Selective retransmission uses up no retries, so it seldom runs out of them.
    if (GetParam() == Extended::kNeither) {
        EXPECT_LT(total.finished, total.streams);
    }
}

TEST_P(RandomMix, TheSameSeedGivesTheSameFramesAtTheSameTimes) {
    const Mix first = run_mix(GetParam(), 7, 0.1);
    EXPECT_TRUE(first.frames == run_mix(GetParam(), 7, 0.1).frames);
    EXPECT_FALSE(first.frames == run_mix(GetParam(), 8, 0.1).frames);
}

// Connections that get nonsense, beside memory that no key lets them write.
class Bystanders : public Pair {
public:
    Bystanders(Extended which, Random& random) : Pair(options_for(which, random)) {
        for (Host* host : {&a, &b}) {
            Program& program = host->program;
            for (const MrOptions& kind :
                 {MrOptions{.access = IBV_ACCESS_REMOTE_READ}, MrOptions{.pd = program.add_pd()}}) {
                forbidden_.push_back(program.add_mr(kPageSize, kind));
                contents_.push_back(forbidden_.back().copy(0, kPageSize));
            }
        }
    }

    // A new connection with every kind of work posted, aimed at the ends of the regions.
    Connection add_victim(Random& random) {
        const Connection victim = add_connection({});
        for (uint32_t id = 0; id < options.qp.depth; ++id) {
            const auto opcode = static_cast<ibv_wr_opcode>(random.below(7));
            const size_t size = opcode > IBV_WR_RDMA_READ ? 8 : random.below(3 * kMtu);
            const size_t offset = kRegionSize - size;
            const bool stray = random.chance(0.03);
            victim.responder.post_receive(id, {remote.sge(kRegionSize - (3 * kMtu), 3 * kMtu)});
            victim.requester.post({opcode,
                                   id,
                                   {local.sge(offset, size)},
                                   stray ? forbidden_[random.below(4)].at(0) : remote.at(offset)});
        }
        return victim;
    }

    void expect_unharmed() {
        a.port.hook = nullptr;
        b.port.hook = nullptr;
        write(1, kRegionSize);
        run(20ms);
        RC_ASSERT(outcomes(requester.send_cq) == "1 SUCCESS");
        RC_ASSERT(a.program.guards_intact() && b.program.guards_intact());
        for (size_t index = 0; index < forbidden_.size(); ++index) {
            RC_ASSERT(std::ranges::equal(forbidden_[index].bytes, contents_[index]));
        }
    }

private:
    static Options options_for(Extended which, Random& random) {
        Options options{
            .qp = {.depth = 8}, .tier = static_cast<Tier>(random.below(3)), .seed = random.next()};
        draw_stages(random, options.nic);
        extend(options, which, random);
        return options;
    }

    std::vector<Mr> forbidden_;
    std::vector<std::vector<std::byte>> contents_;
};

// Most changes are of one bit, since a value that is nearly right gets furthest.
void damage(Random& random, std::span<std::byte> bytes) {
    const uint64_t change = random.chance(0.7) ? 1U << random.below(8) : random.next();
    bytes[random.below(bytes.size())] ^= static_cast<std::byte>(change);
}

void damage(Random& random, const host::WorkRing& ring) {
    if (random.chance(0.1)) {
        damage(random, std::as_writable_bytes(std::span(&ring.header().producer, 1)));
    } else {
        const size_t used = std::min<size_t>(ring.shape().stride, kCacheLine);
        damage(random, {ring.slot(random.next()), used});
    }
}

constexpr int kVictims = 10;

TEST_P(Nonsense, InRingsHarmsNoOtherQpAndNoOtherMemory) {
    EXPECT_TRUE(rc::check([] {
        Random random(draw_seed());
        Bystanders bed(GetParam(), random);
        bed.a.port.faults.loss = 0.1;
        for (int count = 0; count < kVictims; ++count) {
            const Connection victim = bed.add_victim(random);
            for (int round = 0; round < 8; ++round) {
                damage(random, victim.requester.send_ring);
                damage(random, victim.responder.receive_ring);
                victim.requester.send_cq.ring.header().consumer =
                    random.chance(0.05) ? random.next() : 0;
                victim.requester.doorbell.ring(victim.requester.number);
                victim.requester.doorbell.ring(random.next());
                bed.run(1us);
            }
        }
        bed.a.port.faults.loss = 0;
        bed.expect_unharmed();
    }));
}

TEST_P(Nonsense, InSealedFramesHarmsNoOtherQpAndNoOtherMemory) {
    constexpr size_t kBth = wire::kEthernetSize + wire::ipv4::kSize + wire::udp::kSize;
    EXPECT_TRUE(rc::check([] {
        Random random(draw_seed());
        Bystanders bed(GetParam(), random);
        bed.a.port.hook = [&](const wire::Frame& frame, wire::Bytes bytes) {
            if (random.chance(0.15)) {
                const size_t headers = frame.info().headers_size + frame.report().size();
                const size_t size = random.chance(0.3) ? 1 : headers;
                damage(random, bytes.subspan(kBth, size));
                reseal(bytes);
            }
            // The bystander's own sequence numbers are not to be played with.
            return frame.destination_qp() != bed.responder.number;
        };
        bed.b.port.hook = bed.a.port.hook;
        for (int count = 0; count < kVictims; ++count) {
            bed.add_victim(random);
        }
        bed.run(20ms);
        bed.expect_unharmed();
    }));
}

}  // namespace
}  // namespace ronic::test
